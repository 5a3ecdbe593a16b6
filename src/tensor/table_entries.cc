#include "tensor/table_entries.h"

#include <algorithm>
#include <numeric>

#include "core/assertion.h"

namespace tfreplay {
namespace {

// A tensor's rows, each as its strings or as one run of bytes.
class Rows {
 public:
  explicit Rows(const Tensor& tensor) : tensor_(tensor), parts_(tensor.Strings()) {
    const auto rows = static_cast<size_t>(tensor.shape().front());
    TFREPLAY_ASSERT(rows > 0);
    const size_t size = tensor.bytes().size() / rows;
    for (size_t row = 0; !tensor.holds_strings() && row < rows; ++row)
      parts_.push_back(tensor.bytes().substr(row * size, size));
    width_ = parts_.size() / rows;
  }

  std::span<const std::string_view> operator[](size_t row) const {
    return std::span(parts_).subspan(row * width_, width_);
  }

  [[nodiscard]] Tensor InOrder(const std::vector<size_t>& order) const {
    std::vector<std::string_view> parts;
    for (const size_t row : order)
      parts.insert(parts.end(), (*this)[row].begin(), (*this)[row].end());
    if (tensor_.holds_strings())
      return Tensor::FromStrings(tensor_.shape(), parts, tensor_.dtype());
    std::string bytes;
    for (const std::string_view part : parts) bytes += part;
    return {tensor_.dtype(), tensor_.shape(), Bytes::Own(std::move(bytes))};
  }

 private:
  const Tensor& tensor_;
  std::vector<std::string_view> parts_;
  size_t width_ = 0;
};

bool HasRows(const Tensor& tensor) {
  return tensor.has_value() && !tensor.shape().empty() && tensor.element_count() > 0;
}

}  // namespace

std::vector<Tensor> SortedByKey(std::vector<Tensor> keys_and_values) {
  const std::vector<Tensor>& both = keys_and_values;
  if (both.size() != 2 || !std::ranges::all_of(both, HasRows) ||
      both[0].shape()[0] != both[1].shape()[0])
    return keys_and_values;
  const Rows keys(both[0]);
  std::vector<size_t> order(both[0].shape()[0]);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::ranges::lexicographical_compare(keys[a], keys[b]);
  });
  return {keys.InOrder(order), Rows(both[1]).InOrder(order)};
}

}  // namespace tfreplay
