#include "interchange/converted_file.h"

#include <fmt/core.h>

#include <climits>

#include "base/text.h"
#include "core/limits.h"

namespace tfreplay {

std::unique_ptr<ConvertedFile> ConvertedFile::Open(const fs::path& path,
                                                   const std::string& signature) {
  constexpr std::string_view kWanted =
      "give --converted the .onnx or .tflite file that you will ship";
  const std::string& name = path.native();
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw Error(fmt::format("{} is a folder; {}", name, kWanted));
  const auto file = InputFile::Open(path);
  const std::string start = file->Read(0, 8);
  if (start.ends_with("ORTM"))
    throw Error(name +
                " is in ONNX Runtime's own .ort format; give the .onnx file that it was made from");
  const bool is_lite = start.size() == 8 && start.ends_with("TFL3");
  // An ONNX model starts with its first field, the format's version.
  if (!is_lite && !start.starts_with('\x08'))
    throw Error(fmt::format("{} is {}; {}", name,
                            start.empty() ? "empty" : "neither an ONNX nor a LiteRT model",
                            kWanted));
  if (!is_lite && !signature.empty())
    throw Error("an ONNX model has no signatures; drop --converted-signature");
  // It is held twice: as it is read, and as it is cut.
  const uint64_t most = std::min<uint64_t>(MostBytesAtOnce() / 2, is_lite ? UINT64_MAX : INT_MAX);
  if (file->size() > most) {
    throw Error(fmt::format(
        "{} has {}, and the limit is {}; {}", name, ByteText(file->size()), ByteText(most),
        is_lite ? "use a machine with more memory" : "save its weights as external data"));
  }
  try {
    return is_lite ? ParseLiteRt(ReadFile(path), signature)
                   : ParseOnnx(ReadFile(path), fs::absolute(path).parent_path());
  } catch (const UnsuitableFile& error) {
    throw Error(name + " " + error.what());
  } catch (const Error& error) {
    throw Error(fmt::format(
        "{} is {}: {}; get a whole copy of it, or convert the model again", name,
        is_lite ? "a damaged LiteRT model" : "no ONNX model, or a damaged one", error.what()));
  }
}

}  // namespace tfreplay
