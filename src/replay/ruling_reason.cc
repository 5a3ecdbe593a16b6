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

// The figures are of the whole tensor, so they do not show these.
std::string_view Where(Dispute::Objection objection) {
  switch (objection) {
    case Dispute::Objection::kWorstNumber:
      return " at its worst number";
    case Dispute::Objection::kQuietNumbers:
      return " at numbers that round little";
    case Dispute::Objection::kSlice:
      return " in a row or a channel";
    case Dispute::Objection::kScaling:
      return ", as all of it is scaled";
    default:
      return "";
  }
}

}  // namespace

std::string ReasonFor(const Ruling& ruling, std::string_view base, int ulps,
                      Dispute::Objection objection) {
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
  return fmt::format("{}rounding{}: {} (RMS)", ruling.is_rounding ? "" : "more than ",
                     Where(objection), Join(parts, "; "));
}

}  // namespace tfreplay
