#include "replay/tolerances.h"

#include "core/dtype.h"
#include "graph/tensor_name.h"

namespace tfreplay {

ToleranceChoice ChosenTolerance(const ReplayOptions& options, const std::string& name,
                                DType dtype) {
  ToleranceChoice chosen;
  if (IsFloating(dtype) || dtype == DType::kString) chosen = options.tolerance;
  for (const auto& [output, choice] : options.tolerance_by_output) {
    if (TensorName::Parse(output) != TensorName::Parse(name)) continue;
    if (choice.rtol) chosen.rtol = choice.rtol;
    if (choice.atol) chosen.atol = choice.atol;
  }
  return chosen;
}

Tolerance ToleranceFor(const ReplayOptions& options, const std::string& name, DType dtype) {
  const ToleranceChoice chosen = ChosenTolerance(options, name, dtype);
  const Tolerance usual = DefaultTolerance(dtype);
  return {chosen.rtol.value_or(usual.rtol), chosen.atol.value_or(usual.atol)};
}

}  // namespace tfreplay
