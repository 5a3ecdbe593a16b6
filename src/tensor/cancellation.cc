#include "tensor/cancellation.h"

#include <cmath>

#include "tensor/numbers.h"
#include "tensor/resolution.h"

namespace tfreplay {

bool AreCancellationNoise(const Tensor& first, const Tensor& second) {
  constexpr int64_t kFewestWithScale = 8;
  constexpr double kMostRatioOfSquares = 64;
  const double largest =
      8 * std::min(ResolutionOf(first.dtype()).epsilon, ResolutionOf(DType::kFloat32).epsilon);
  const Numbers a(first);
  const Numbers b(second);
  double aa = 0;
  double bb = 0;
  double ab = 0;
  bool has_opposite_signs = false;
  for (int64_t i = 0; i < a.size(); ++i) {
    if (!(std::abs(a[i]) <= largest) || !(std::abs(b[i]) <= largest)) return false;
    aa += a[i] * a[i];
    bb += b[i] * b[i];
    ab += a[i] * b[i];
    has_opposite_signs |= a[i] * b[i] < 0;
  }
  return a.size() < kFewestWithScale ||
         (has_opposite_signs && std::max(aa, bb) < kMostRatioOfSquares * std::min(aa, bb) &&
          std::abs(ab) < 0.9 * std::sqrt(aa * bb));
}

}  // namespace tfreplay
