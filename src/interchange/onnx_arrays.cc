#include "interchange/onnx_arrays.h"

#include "base/text.h"
#include "core/foreign_dtypes.h"
#include "core/limits.h"
#include "interchange/converted_file.h"

namespace tfreplay {
namespace {

std::string ExternalEntry(const onnx::Array& array, std::string_view key) {
  std::string value;
  for (const onnx::Entry& entry : array.external()) {
    if (entry.key() == key) value = entry.value();
  }
  return value;
}

uint64_t ExternalNumber(const onnx::Array& array, std::string_view key) {
  return ParseNumber<uint64_t>(ExternalEntry(array, key)).value_or(0);
}

// The low bytes of each number, since one field serves all the narrow types.
template <typename List>
std::string PackedAs(const List& numbers, size_t size) {
  std::string bytes;
  for (const auto number : numbers)
    bytes.append(reinterpret_cast<const char*>(&number), std::min(size, sizeof number));
  return bytes;
}

}  // namespace

std::optional<fs::path> ExternalFileOf(const onnx::Array& array, const fs::path& folder) {
  if (array.external().empty()) return std::nullopt;
  const std::string location = ExternalEntry(array, "location");
  const fs::path relative = fs::path(location).lexically_normal();
  std::error_code error;
  const fs::path real = fs::weakly_canonical(folder / relative, error);
  if (relative.is_absolute() || relative.native().starts_with("../") ||
      location.find('\0') != std::string::npos ||
      !IsWithin(real.native(), fs::weakly_canonical(folder, error).native())) {
    throw UnsuitableFile("keeps weights in " + location +
                         ", which lies outside its folder; save the model with its data beside it");
  }
  const uint64_t size = fs::file_size(real, error);
  const uint64_t offset = ExternalNumber(array, "offset");
  if (error || offset > size || ExternalNumber(array, "length") > size - offset) {
    throw UnsuitableFile("keeps weights in " + location + ", which is " +
                         (error ? "missing" : "cut short") +
                         "; put a whole copy of that file beside it");
  }
  return relative;
}

Tensor ReadOnnxArray(const onnx::Array& array, const fs::path& folder) {
  const DType dtype = DTypeAt(kOnnxDTypes, array.type());
  const size_t size = DTypeSize(dtype);
  if (size == 0) return {};
  try {
    const Shape shape(array.dims().begin(), array.dims().end());
    const uint64_t total = ElementCount(shape) * size;
    if (total > MostBytesAtOnce()) return {};
    const std::optional<fs::path> file = ExternalFileOf(array, folder);
    return {dtype, shape,
            Bytes::Own(
                file ? InputFile::Open(folder / *file)->Read(ExternalNumber(array, "offset"), total)
                     : array.raw() + PackedAs(array.floats(), size) +
                           PackedAs(array.small_numbers(), size) + PackedAs(array.longs(), size) +
                           PackedAs(array.doubles(), size))};
  } catch (const Error&) {
    return {};  // The runtime says what is wrong with it.
  }
}

}  // namespace tfreplay
