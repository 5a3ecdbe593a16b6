#include "replay/difference.h"

#include "tensor/distance.h"
#include "tensor/elements.h"

namespace tfreplay {

Difference DescribeDifference(CallId call, std::string name, const Tensor& expected,
                              const Tensor& actual, const Comparison& comparison,
                              Tolerance tolerance) {
  Difference difference{.call = call,
                        .tensor = std::move(name),
                        .recorded_type = TypeText(expected),
                        .replayed_type = TypeText(actual),
                        .elements = expected.element_count(),
                        .elements_beyond_tolerance = comparison.beyond_tolerance,
                        .rtol = tolerance.rtol,
                        .atol = tolerance.atol,
                        .largest_ulps = LargestUlps(actual, expected)};
  if (comparison.worst >= 0) {
    difference.worst = {Coordinates(expected.shape(), comparison.worst),
                        ElementText(expected, comparison.worst),
                        ElementText(actual, comparison.worst), comparison.absolute_error,
                        comparison.relative_error};
  }
  return difference;
}

}  // namespace tfreplay
