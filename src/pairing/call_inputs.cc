#include "pairing/call_inputs.h"

#include <fmt/core.h>

#include <sstream>

#include "core/dtype.h"
#include "pairing/alignment.h"
#include "tensor/compare.h"
#include "tensor/distance.h"
#include "tensor/elements.h"
#include "tensor/slice.h"

namespace tfreplay {
namespace {

// Labels may come as [n] or as [n, 1].
Shape RowShapeOf(const Tensor& tensor) {
  Shape shape(tensor.shape().begin() + (tensor.shape().empty() ? 0 : 1), tensor.shape().end());
  while (!shape.empty() && shape.back() == 1) shape.pop_back();
  return shape;
}

bool HaveSameType(const Tensor& a, const Tensor& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape();
}

bool HaveSameRows(const Tensor& a, const Tensor& b) {
  return a.shape().empty() == b.shape().empty() && RowShapeOf(a) == RowShapeOf(b) &&
         (a.dtype() == b.dtype() || (IsRealNumber(a.dtype()) && IsRealNumber(b.dtype())));
}

// A stretch may begin before a Flatten layer in one run, and after it in the other.
bool HaveSameTypeIfFlattened(const Tensor& a, const Tensor& b) {
  if (a.shape().size() == b.shape().size()) return HaveSameType(a, b);
  return a.dtype() == b.dtype() && !a.shape().empty() && !b.shape().empty() &&
         a.shape().front() == b.shape().front() && a.element_count() == b.element_count();
}

bool CanBeRegrouped(const Tensor& tensor) {
  return tensor.has_value() && IsRealNumber(tensor.dtype()) && !tensor.shape().empty();
}

class Pairer {
 public:
  Pairer(const std::vector<Tensor>& first, const std::vector<Tensor>& second)
      : first_(first),
        second_(second),
        is_first_taken_(first.size()),
        is_second_taken_(second.size()) {}

  template <typename Fits>
  void PairInOrder(const Fits& fits) {
    for (size_t j = 0; j < second_.size(); ++j) {
      for (size_t i = 0; i < first_.size() && !is_second_taken_[j]; ++i) {
        if (!is_first_taken_[i] && fits(first_[i], second_[j])) Pair(i, j);
      }
    }
  }

  void PairNearest() {
    std::vector<std::tuple<double, size_t, size_t>> candidates;
    for (size_t i = 0; i < first_.size(); ++i) {
      for (size_t j = 0; j < second_.size(); ++j) {
        if (HaveSameType(first_[i], second_[j]))
          candidates.emplace_back(DistanceBetween(first_[i], second_[j]).relative(), i, j);
      }
    }
    std::ranges::sort(candidates);
    for (const auto& [distance, i, j] : candidates) {
      if (!is_first_taken_[i] && !is_second_taken_[j]) Pair(i, j);
    }
  }

  [[nodiscard]] bool has_pairs() const { return !pairs_.empty(); }
  IndexPairs Take() {
    std::ranges::sort(pairs_);
    return std::move(pairs_);
  }

 private:
  void Pair(size_t i, size_t j) {
    is_first_taken_[i] = is_second_taken_[j] = true;
    pairs_.emplace_back(i, j);
  }

  const std::vector<Tensor>& first_;
  const std::vector<Tensor>& second_;
  std::vector<bool> is_first_taken_;
  std::vector<bool> is_second_taken_;
  IndexPairs pairs_;
};

// Adds each of the tensor's rows to the hash of that row.
void MixRows(const Tensor& given, std::vector<size_t>& rows) {
  const std::hash<std::string_view> hash;
  if (given.holds_strings()) {
    const std::vector<std::string_view> strings = given.Strings();
    for (size_t i = 0; i < strings.size(); ++i) {
      size_t& row = rows[i / (strings.size() / rows.size())];
      row = MixHashes(row, hash(strings[i]));
    }
    return;
  }
  // One Keras narrows its floats before the call, and another inside it. Large ids must stay apart.
  Tensor tensor = given;
  if (IsRealNumber(given.dtype()))
    tensor =
        Cast(IsFloating(given.dtype()) ? Cast(given, DType::kFloat32) : given, DType::kFloat64);
  const size_t size = tensor.bytes().size() / rows.size();
  for (size_t i = 0; i < rows.size(); ++i)
    rows[i] = MixHashes(rows[i], hash(tensor.bytes().substr(i * size, size)));
}

}  // namespace

bool IsDataFromOutside(const OutsideValue& value) {
  using enum OutsideKind;
  return value.direct && (value.kind == kIterator || value.kind == kPython ||
                          value.kind == kQueue || value.kind == kReading);
}

void TakenInputs::Note(const Event& event) {
  const auto* taken = std::get_if<ValueTaken>(&event);
  if (taken != nullptr && IsDataFromOutside(taken->value)) waiting_.push_back(*taken);
}

std::vector<OutsideValue> TakenInputs::TakeFor(CallId call) {
  std::vector<OutsideValue> values;
  std::erase_if(waiting_, [&](const ValueTaken& taken) {
    if (taken.call != call && taken.call != CallId::kNone) return false;
    values.push_back(taken.value);
    return true;
  });
  return values;
}

std::vector<Tensor> InputsOf(const Request& request, const std::vector<OutsideValue>& taken,
                             const CallFlow& flow) {
  std::vector<Tensor> inputs;
  for (const OutsideValue& value : taken)
    inputs.insert(inputs.end(), value.outputs.begin(), value.outputs.end());
  for (const int feed : flow.data_feeds) inputs.push_back(request.feeds[feed]);
  return inputs;
}

IndexPairs PairInputs(const std::vector<Tensor>& first, const std::vector<Tensor>& second,
                      TensorOrder order) {
  Pairer pairer(first, second);
  if (order == TensorOrder::kNone)
    pairer.PairInOrder([](const Tensor& a, const Tensor& b) {
      return a.has_value() && b.has_value() && HaveSameTypeIfFlattened(a, b) &&
             AreBitForBit(a, FittedTo(a, b)) &&
             a.bytes().find_first_not_of('\0') != std::string_view::npos;
    });
  const auto closest = order == TensorOrder::kFixed ? HaveSameTypeIfFlattened : HaveSameType;
  for (const auto fits : {closest, HaveSameRows, HaveSameTypeIfFlattened}) {
    pairer.PairInOrder([&](const Tensor& a, const Tensor& b) {
      return a.has_value() && b.has_value() && !IsHandle(a.dtype()) && fits(a, b);
    });
  }
  return pairer.Take();
}

std::vector<Tensor> Regrouped(std::vector<Tensor> given, const std::vector<Tensor>& like) {
  if (given.size() == like.size() || HashOfRowCounts(given) != HashOfRowCounts(like)) return given;
  std::vector<Tensor> result;
  std::map<std::pair<DType, Shape>, std::stringbuf> rows;
  for (const Tensor& tensor : given) {
    if (CanBeRegrouped(tensor)) {
      rows[{tensor.dtype(), RowShapeOf(tensor)}].sputn(tensor.bytes().data(),
                                                       std::ssize(tensor.bytes()));
    } else {
      result.push_back(tensor);
    }
  }
  for (const Tensor& tensor : like) {
    if (!CanBeRegrouped(tensor)) continue;
    std::string part(tensor.bytes().size(), '\0');
    rows[{tensor.dtype(), RowShapeOf(tensor)}].sgetn(part.data(), std::ssize(part));
    result.emplace_back(tensor.dtype(), tensor.shape(), Bytes::Own(std::move(part)));
  }
  return result;
}

size_t HashOfRowCounts(const std::vector<Tensor>& tensors) {
  size_t sum = 0;
  for (const Tensor& tensor : tensors) {
    const size_t kind = MixHashes(std::hash<std::string>()(ShapeText(RowShapeOf(tensor))),
                                  static_cast<size_t>(tensor.dtype()));
    sum += CanBeRegrouped(tensor) ? kind * tensor.shape().front() : 1;
  }
  return sum;
}

Tensor FittedTo(const Tensor& other, const Tensor& tensor) {
  Tensor fitted = tensor;
  if (tensor.element_count() == other.element_count() &&
      (HaveSameRows(other, tensor) || HaveSameTypeIfFlattened(other, tensor)))
    fitted = {tensor.dtype(), other.shape(), tensor.storage()};
  try {
    return IsRealNumber(other.dtype()) && IsRealNumber(tensor.dtype()) ? Cast(fitted, other.dtype())
                                                                       : fitted;
  } catch (const Error&) {
    return fitted;  // Its numbers do not fit that type, so the two differ in any case.
  }
}

std::vector<size_t> RowHashes(const std::vector<Tensor>& tensors) {
  if (tensors.empty()) return {};
  const auto count_of = [](const Tensor& tensor) {
    return tensor.shape().empty() ? 1 : tensor.shape().front();
  };
  std::vector<size_t> rows(count_of(tensors.front()));
  for (const Tensor& tensor : tensors) {
    if (count_of(tensor) == std::ssize(rows) && !rows.empty()) MixRows(tensor, rows);
  }
  return rows;
}

size_t HashInAnyOrder(const std::vector<size_t>& rows) {
  size_t sum = 0;
  for (const size_t row : rows) sum += row * (row | 1);
  return sum;
}

Tensor RowsOf(const Tensor& tensor, int64_t from, int64_t to) {
  return SliceOf(tensor, fmt::format("[{}:{}]", from, to));
}

IndexPairs PairResults(const std::vector<Tensor>& first, const std::vector<Tensor>& second,
                       TensorOrder order) {
  Pairer pairer(first, second);
  if (order == TensorOrder::kNone) pairer.PairNearest();
  pairer.PairInOrder(HaveSameType);
  if (order == TensorOrder::kFixed || !pairer.has_pairs())
    pairer.PairInOrder([](const Tensor& /*a*/, const Tensor& /*b*/) { return true; });
  return pairer.Take();
}

bool HasLoneResults(const IndexPairs& pairs, ResultCount first, ResultCount second) {
  const bool first_has_more = pairs.size() < first.count;
  const bool second_has_more = pairs.size() < second.count;
  return (first_has_more && (second_has_more || !first.is_of_stretch)) ||
         (second_has_more && !second.is_of_stretch);
}

}  // namespace tfreplay
