#include "replay/difference.h"

#include <cmath>
#include <limits>

#include "tensor/distance.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

int64_t DividedUp(int64_t count, int64_t by) { return (count + by - 1) / by; }

// Splits the axes into rows and columns so that the map is as near to a square as possible.
DifferenceMap BlankMap(const Shape& shape) {
  constexpr int64_t kMostRows = 48;
  constexpr int64_t kMostColumns = 96;
  const int64_t count = ElementCount(shape);
  DifferenceMap map{.rows = 1, .columns = count};
  int64_t rows = 1;
  for (size_t axis = 0; axis + 1 < shape.size(); ++axis) {
    rows *= shape[axis];
    if (std::max(rows, count / rows) > std::max(map.rows, map.columns)) continue;
    map = {.row_axes = axis + 1, .rows = rows, .columns = count / rows};
  }
  map.cell_rows = DividedUp(map.rows, kMostRows);
  map.cell_columns = DividedUp(map.columns, kMostColumns);
  map.cells.assign(DividedUp(map.rows, map.cell_rows),
                   std::vector<float>(DividedUp(map.columns, map.cell_columns)));
  return map;
}

struct ElementError {
  double absolute = 0;
  double share = 0;
};

ElementError ErrorAt(const Tensor& expected, const Tensor& actual, int64_t element,
                     Tolerance tolerance, Yardstick* yardstick) {
  const int parts = PartsPerElement(expected.dtype());
  ElementError worst;
  for (int64_t part = element * parts; part < (element + 1) * parts; ++part) {
    const long double theirs = PartAt(expected, part);
    const long double ours = PartAt(actual, part);
    if (ours == theirs || (std::isnan(ours) && std::isnan(theirs))) continue;
    if (!std::isfinite(ours) || !std::isfinite(theirs)) return {kInfinity, kInfinity};
    const auto error = static_cast<double>(std::abs(ours - theirs));
    const double allowed =
        yardstick != nullptr
            ? yardstick->Allowed(part)
            : tolerance.atol + tolerance.rtol * static_cast<double>(std::abs(theirs));
    worst = {std::max(worst.absolute, error), std::max(worst.share, error / allowed)};
  }
  return worst;
}

}  // namespace

std::optional<DifferenceMap> MapDifference(const Tensor& expected, const Tensor& actual,
                                           Tolerance tolerance, Yardstick* yardstick) {
  if (expected.dtype() != actual.dtype() || expected.shape() != actual.shape() ||
      !expected.has_value() || !actual.has_value() || expected.element_count() == 0 ||
      IsHandle(expected.dtype()))
    return std::nullopt;
  DifferenceMap map = BlankMap(expected.shape());
  const auto [theirs, ours] = std::pair(expected.Strings(), actual.Strings());
  for (int64_t i = 0; i < map.rows * map.columns; ++i) {
    const double unlike = !theirs.empty() && theirs[i] != ours[i] ? kInfinity : 0;
    const auto [absolute, share] = theirs.empty()
                                       ? ErrorAt(expected, actual, i, tolerance, yardstick)
                                       : ElementError{unlike, unlike};
    if (absolute == 0) {
      ++map.equal;
      continue;
    }
    if (std::isinf(absolute)) {
      ++map.unmatched;
    } else {
      auto& counts = map.by_decade[static_cast<int>(std::floor(std::log10(absolute)))];
      ++(share > 1 ? counts.beyond : counts.within);
    }
    float& cell = map.cells[i / map.columns / map.cell_rows][i % map.columns / map.cell_columns];
    cell = std::max(cell, static_cast<float>(share));
  }
  return map;
}

double ShareOfTolerance(const Comparison& comparison, Tolerance tolerance) {
  if (comparison.agreement <= Agreement::kClose) return comparison.share_of_tolerance;
  const bool has_measure = comparison.agreement == Agreement::kValuesDiffer &&
                           comparison.share_of_tolerance > 1 &&
                           (tolerance.rtol > 0 || tolerance.atol > 0);
  return has_measure ? comparison.share_of_tolerance : kInfinity;
}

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
