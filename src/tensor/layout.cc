#include "tensor/layout.h"

#include <algorithm>
#include <numeric>

#include "tfreplay/status.h"

namespace tfreplay {
namespace {

Shape StridesOf(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

}  // namespace

AxisOrder ChannelsFirst(size_t rank) {
  AxisOrder order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

AxisOrder Inverse(const AxisOrder& order) {
  AxisOrder inverse(order.size());
  for (int i = 0; i < std::ssize(order); ++i) inverse[order[i]] = i;
  return inverse;
}

Shape Reordered(const Shape& shape, const AxisOrder& order) {
  Shape reordered = shape;
  for (size_t i = 0; i < order.size(); ++i) reordered[i] = shape[order[i]];
  return reordered;
}

int64_t IndexBefore(const Shape& shape, const AxisOrder& order, int64_t index) {
  if (order.empty()) return index;
  const Shape strides = StridesOf(shape);
  int64_t before = 0;
  for (size_t axis = order.size(); axis-- > 0; index /= shape[order[axis]])
    before += index % shape[order[axis]] * strides[order[axis]];
  return before;
}

Tensor Transposed(const Tensor& tensor, const AxisOrder& order) {
  if (order.empty()) return tensor;
  const Shape shape = Reordered(tensor.shape(), order);
  const Shape strides = Reordered(StridesOf(tensor.shape()), order);
  const auto size = static_cast<int64_t>(DTypeSize(tensor.dtype()));
  const int64_t count = tensor.element_count();
  char* to = nullptr;
  Bytes bytes = Bytes::Allocate(count * size, &to);
  for (int64_t row = 0; row < count; row += shape.back()) {
    const char* from = tensor.bytes().data() + IndexBefore(tensor.shape(), order, row) * size;
    for (int64_t i = 0; i < shape.back(); ++i, to += size)
      std::memcpy(to, from + i * strides.back() * size, size);
  }
  return {tensor.dtype(), shape, std::move(bytes)};
}

Tensor JoinedRows(const std::vector<Tensor>& parts) {
  const Tensor& first = parts.front();
  if (parts.size() == 1) return first;
  Shape shape = first.shape();
  int64_t rows = 0;
  std::string bytes;
  std::vector<std::string_view> strings;
  for (const Tensor& part : parts) {
    const Shape& own = part.shape();
    if (shape.empty() || own.size() != shape.size() || part.dtype() != first.dtype() ||
        !std::equal(own.begin() + 1, own.end(), shape.begin() + 1))
      throw Error("a " + TypeText(first) + " and a " + TypeText(part) + " form no batch");
    rows += own.front();
    if (part.holds_strings()) {
      std::ranges::copy(part.Strings(), std::back_inserter(strings));
    } else {
      bytes += part.bytes();
    }
  }
  shape.front() = rows;
  if (first.holds_strings()) return Tensor::FromStrings(shape, strings, first.dtype());
  return {first.dtype(), shape, Bytes::Own(std::move(bytes))};
}

}  // namespace tfreplay
