#include "replay/ruling_reason.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"

namespace tfreplay {
namespace {

std::string OffBy(double error) {
  return std::isinf(error) ? "has other NaNs or infinities"
         : error == 0      ? "is exact"
                           : fmt::format("is off by {:.2g}", error);
}

std::string Nearer(double recorded, double replayed, std::string_view base) {
  constexpr double kClearly = 2;
  if (replayed > kClearly * recorded) return fmt::format(", so {} is nearer the truth", base);
  return recorded > kClearly * replayed ? ", so this setup is nearer the truth" : "";
}

}  // namespace

std::string ReasonFor(const Ruling& ruling, std::string_view base, int ulps) {
  std::vector<std::string> parts;
  if (ruling.control_noise && (ruling.is_rounding || !ruling.recorded_error)) {
    parts.push_back(
        fmt::format("the two differ by {:.2g}, and rounding moves the result by {:.2g} when the "
                    "call's inputs move by {}",
                    ruling.difference, *ruling.control_noise, Count(ulps, "ULP")));
  }
  if (ruling.recorded_error && ruling.replayed_error) {
    parts.push_back(fmt::format("against float64, {} {} and this setup {}{}", base,
                                OffBy(*ruling.recorded_error), OffBy(*ruling.replayed_error),
                                Nearer(*ruling.recorded_error, *ruling.replayed_error, base)));
  }
  return (ruling.is_rounding ? "rounding: " : "more than rounding: ") + Join(parts, "; ");
}

}  // namespace tfreplay
