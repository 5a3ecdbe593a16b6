#include "model/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "base/file.h"
#include "base/text.h"
#include "core/dtype.h"
#include "tensor/elements.h"
#include "tensor/npy.h"
#include "tensor/npz.h"
#include "tfreplay/status.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {
namespace {

Shape SmallestShape(const TensorSlot& slot) {
  Shape shape = slot.shape.value_or(Shape{});
  for (int64_t& size : shape) size = size < 0 ? 1 : size;
  return shape;
}

bool Fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(
      shape, declared, [](int64_t size, int64_t wanted) { return wanted < 0 || size == wanted; });
}

class InputReader {
 public:
  explicit InputReader(const std::function<TensorSlot(const std::string&)>& find) : find_(find) {}

  void Read(const std::string& argument) {
    std::error_code ignored;
    const size_t equals = argument.find('=');
    if (equals == std::string::npos || fs::exists(argument, ignored)) return ReadArchive(argument);

    const TensorSlot slot = find_(argument.substr(0, equals));
    const std::string path = argument.substr(equals + 1);
    const bool as_bytes = path.starts_with('@') && !fs::exists(path, ignored);
    const std::string bytes = ReadFile(as_bytes ? path.substr(1) : path);
    const bool is_array = LooksLikeNpy(bytes) || LooksLikeNpz(bytes) || path.ends_with(".npy") ||
                          path.ends_with(".npz");
    if (as_bytes || (!is_array && slot.dtype == DType::kString)) {
      const Shape shape(slot.shape.value_or(Shape{}).size(), 1);
      Add(slot, Tensor::FromStrings(shape, {{bytes}}));
    } else {
      Add(slot, ParseNpy(LooksLikeNpz(bytes) ? ArrayFor(slot, bytes) : bytes, slot.dtype));
    }
  }

  GivenInputs Take() { return std::move(inputs_); }

 private:
  void ReadArchive(const std::string& path) {
    std::error_code ignored;
    const std::string bytes =
        fs::exists(path, ignored) || path.ends_with(".npz") ? ReadFile(path) : "";
    if (!LooksLikeNpz(bytes))
      throw Error("write NAME=FILE; only an .npz archive names its own inputs");
    for (const auto& [name, array] : UnpackNpz(bytes)) {
      const TensorSlot slot = find_(name);
      Add(slot, ParseNpy(array, slot.dtype));
    }
  }

  static std::string ArrayFor(const TensorSlot& slot, const std::string& archive) {
    auto arrays = UnpackNpz(archive);
    if (arrays.size() == 1) return std::move(arrays.begin()->second);
    std::vector<std::string> names;
    for (auto& [name, array] : arrays) {
      if (name == slot.key || name == slot.tensor) return std::move(array);
      names.push_back(name);
    }
    throw Error(
        fmt::format("the archive has no array named {}, only {}", slot.key, JoinSome(names, 8)));
  }

  void Add(const TensorSlot& slot, Tensor tensor) {
    if (slot.dtype != DType::kInvalid && slot.dtype != tensor.dtype()) {
      const int64_t infinities = SummaryOf(tensor).infinities();
      tensor = Cast(tensor, slot.dtype);
      if (const int64_t overflows = SummaryOf(tensor).infinities() - infinities; overflows > 0)
        inputs_.warnings.push_back(fmt::format("{} of {} became infinite, being too large for {}",
                                               Count(overflows, "value"), slot.key,
                                               DTypeName(slot.dtype)));
    }
    // Only a warning: declared shapes are often narrower than what the graph takes.
    if (slot.shape && !Fits(tensor.shape(), *slot.shape)) {
      inputs_.warnings.push_back(fmt::format("{} has the shape {}, but the model declares {}",
                                             slot.key, ShapeText(tensor.shape()),
                                             ShapeText(*slot.shape)));
    }
    if (!inputs_.by_tensor.emplace(slot.tensor, std::move(tensor)).second)
      throw Error(slot.key + " is given twice; drop one");
  }

  const std::function<TensorSlot(const std::string&)>& find_;
  GivenInputs inputs_;
};

}  // namespace

GivenInputs ReadInputs(const std::vector<std::string>& arguments,
                       const std::function<TensorSlot(const std::string&)>& find) {
  InputReader reader(find);
  for (const std::string& argument : arguments) {
    try {
      reader.Read(argument);
    } catch (const Error& error) {
      throw Error(fmt::format("--input {}: {}", argument, error.what()));
    }
  }
  return reader.Take();
}

Tensor RandomInput(const TensorSlot& slot, uint64_t seed) {
  const Shape shape = SmallestShape(slot);
  const auto count = static_cast<size_t>(ElementCount(shape));
  if (slot.dtype == DType::kString)
    return Tensor::FromStrings(shape, std::vector<std::string_view>(count));
  if (DTypeSize(slot.dtype) == 0) {
    throw Error(fmt::format("no {} value can be made up for {}; give it with --input",
                            DTypeName(slot.dtype), slot.key));
  }
  std::vector<uint32_t> words = {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  words.insert(words.end(), slot.key.begin(), slot.key.end());
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937 bits(sequence);  // The standard fixes this engine's output, but no distribution's.
  std::vector<float> values(count);
  for (float& value : values) {
    value = IsFloating(slot.dtype) ? static_cast<float>(bits() >> 8) / (1 << 24)
                                   : static_cast<float>(bits() & 1);
  }
  return Cast(Tensor::FromValues(DType::kFloat32, shape, values), slot.dtype);
}

}  // namespace tfreplay
