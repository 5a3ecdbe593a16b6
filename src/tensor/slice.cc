#include "tensor/slice.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "base/text.h"
#include "tensor/elements.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

struct Range {
  int64_t start = 0;
  int64_t count = 1;
  int64_t step = 1;
  bool keeps_dimension = true;
};

Range ParseRange(const std::string& text, int64_t size) {
  const std::vector<std::string> parts = Split(text + ":", ':');
  const auto number = [&](size_t index, int64_t otherwise) {
    const auto value = index < parts.size() && !parts[index].empty()
                           ? ParseNumber<int64_t>(parts[index])
                           : otherwise;
    if (!value || parts.size() > 3 || text.empty())
      throw Error("\"" + text + "\" is not valid in a slice; write one such as [0, 2:8, :]");
    return *value < 0 && index < 2 ? *value + size : *value;
  };
  if (parts.size() == 1) {
    const int64_t index = number(0, 0);
    if (index < 0 || index >= size)
      throw Error(fmt::format("index {} is outside a dimension of {}", text, size));
    return {.start = index, .keeps_dimension = false};
  }
  const int64_t start = std::clamp<int64_t>(number(0, 0), 0, size);
  const int64_t stop = std::clamp(number(1, size), start, size);
  const int64_t step = std::min(number(2, 1), size + 1);
  if (step < 1) throw Error("the step of " + text + " must be 1 or more");
  return {start, (stop - start + step - 1) / step, step};
}

}  // namespace

Tensor SliceOf(const Tensor& tensor, std::string_view slice) {
  std::string text(slice);
  std::erase_if(text, [](char c) { return c == ' ' || c == '[' || c == ']'; });
  std::vector<std::string> parts = Split(text, ',');
  if (parts.empty() || !tensor.has_value()) return tensor;
  const Shape& whole = tensor.shape();
  if (parts.size() > whole.size())
    throw Error(fmt::format("the slice has {}, and a {} has fewer",
                            Count(parts.size(), "dimension"), TypeText(tensor)));
  parts.resize(whole.size(), ":");

  Shape shape;
  std::vector<int64_t> chosen = {0};
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    const Range range = ParseRange(parts[axis], whole[axis]);
    if (range.keeps_dimension) shape.push_back(range.count);
    for (const int64_t outer : std::exchange(chosen, {})) {
      for (int64_t i = 0; i < range.count; ++i)
        chosen.push_back(outer * whole[axis] + range.start + i * range.step);
    }
  }

  const size_t size = DTypeSize(tensor.dtype());
  const std::vector<std::string_view> strings = tensor.Strings();
  std::vector<std::string_view> elements;
  std::string bytes;
  for (const int64_t index : chosen) {
    if (tensor.holds_strings()) elements.push_back(strings[index]);
    bytes += tensor.bytes().substr(index * size, size);
  }
  return tensor.holds_strings() ? Tensor::FromStrings(shape, elements, tensor.dtype())
                                : Tensor(tensor.dtype(), shape, Bytes::Own(std::move(bytes)));
}

std::string TensorText(const Tensor& tensor, int64_t most) {
  if (!tensor.has_value()) return "no value";
  const int64_t count = std::min(tensor.element_count(), most);
  // Finding a string takes a walk over all of them, so the rest are cut off first.
  std::vector<std::string_view> strings = tensor.Strings();
  if (tensor.holds_strings()) strings.resize(count);
  const Tensor shown =
      tensor.holds_strings() ? Tensor::FromStrings({count}, strings, tensor.dtype()) : tensor;

  std::string text;
  const int64_t row = tensor.shape().empty() ? 1 : tensor.shape().back();
  for (int64_t index = 0; index < count; ++index) {
    if (index > 0) text += index % row == 0 ? "\n" : " ";
    if (index % row == 0 && tensor.shape().size() > 1) {
      Shape position = Coordinates(tensor.shape(), index);
      position.pop_back();
      text += ShapeText(position) + " ";
    }
    text += ElementText(shown, index);
  }
  if (count < tensor.element_count())
    text += fmt::format("\nand {} more; choose a slice, such as [0, :10]",
                        tensor.element_count() - count);
  return count == 0 ? "no elements" : text;
}

}  // namespace tfreplay
