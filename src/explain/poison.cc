#include "explain/poison.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {

bool IsPoison(long double number, Poison poison) {
  return poison == Poison::kNan ? std::isnan(number) : std::isinf(number);
}

bool Holds(const Tensor& tensor, Poison poison) {
  if (!IsFloating(tensor.dtype())) return false;
  const TensorSummary summary = SummaryOf(tensor);
  return (poison == Poison::kNan ? summary.nans : summary.infinities()) > 0;
}

bool AnyHolds(const std::vector<Tensor>& tensors, Poison poison) {
  return std::ranges::any_of(tensors, [&](const Tensor& one) { return Holds(one, poison); });
}

bool LooksLikeMask(const Tensor& tensor) {
  return tensor.element_count() > 1 && SummaryOf(tensor).positive_infinities == 0;
}

}  // namespace tfreplay
