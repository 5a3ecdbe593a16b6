#include "upgrade/variance_correction.h"

#include <cmath>

#include "tensor/compare.h"

namespace tfreplay {

bool LacksOnlySmallCorrection(const PairedValue& value, const CallFlow& old_call) {
  constexpr double kFewestSamples = 100;
  constexpr double kRounding = 5e-7;
  const Tensor& base = value.values.base.value;
  const Tensor& own = value.values.own.value;
  if (!value.is_weight() || value.name.find("moving_variance") == std::string::npos ||
      !value.start.expected.has_value() || base.dtype() != DType::kFloat32 ||
      own.dtype() != DType::kFloat32 || base.shape() != own.shape() || AreBitForBit(base, own))
    return false;
  const std::vector<float> before = value.start.expected.Values<float>();
  const std::vector<float> corrected = base.Values<float>();
  const std::vector<float> plain = own.Values<float>();
  return std::ranges::any_of(old_call.fused_average_shares, [&](double share) {
    for (size_t i = 0; i < plain.size(); ++i) {
      const double from_batch = plain[i] - (1 - share) * before[i];
      const double correction = double{corrected[i]} - plain[i];
      const double slack = kRounding * std::abs(plain[i]);
      // A NaN fails both.
      const bool fits =
          correction >= -slack && correction <= from_batch / (kFewestSamples - 1) + slack;
      if (!fits) return false;
    }
    return true;
  });
}

}  // namespace tfreplay
