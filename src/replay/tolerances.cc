#include "replay/tolerances.h"

#include "core/dtype.h"
#include "graph/tensor_name.h"

namespace tfreplay {

Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype) {
  Tolerance tolerance = DefaultTolerance(dtype);
  const auto apply = [&](const ToleranceChoice& choice) {
    tolerance = {choice.rtol.value_or(tolerance.rtol), choice.atol.value_or(tolerance.atol)};
  };
  if (IsFloating(dtype) || dtype == DType::kString) apply(options.tolerance);
  for (const auto& [output, choice] : options.tolerance_by_output) {
    if (TensorName::Parse(output) == TensorName::Parse(name)) apply(choice);
  }
  return tolerance;
}

}  // namespace tfreplay
