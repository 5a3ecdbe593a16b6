#include "tensor/summary_numbers.h"

#include <algorithm>
#include <cmath>

#include "proto/summary.pb.h"

namespace tfreplay {
namespace {

constexpr size_t kColumns = 3;

// Each bucket starts where the one before it ends, and holds a whole number of values.
bool AreBuckets(const std::vector<double>& rows) {
  for (size_t row = 0; row < rows.size(); row += kColumns) {
    const double count = rows[row + 2];
    if (count < 0 || count != std::floor(count) || rows[row] > rows[row + 1] ||
        (row > 0 && rows[row] != rows[row - 2]))
      return false;
  }
  return rows.size() > kColumns;
}

}  // namespace

std::optional<SummaryNumbers> NumbersIn(const Tensor& summary) {
  const std::vector<std::string_view> strings = summary.Strings();
  tf::Summary proto;
  if (strings.size() != 1 || !proto.ParseFromString(std::string(strings.front())))
    return std::nullopt;
  SummaryNumbers numbers;
  std::vector<float> values;
  for (tf::Summary::Value& value : *proto.mutable_value()) {
    const auto take = [&](const char* part, double number) {
      numbers.labels.push_back(value.tag() + part);
      values.push_back(static_cast<float>(number));
    };
    if (value.value_case() == tf::Summary::Value::kSimpleValue) {
      take("", value.simple_value());
      value.set_simple_value(0);
    } else if (value.has_histo()) {
      tf::HistogramProto& histogram = *value.mutable_histo();
      const double count = histogram.num();
      take(" min", histogram.min());
      take(" max", histogram.max());
      take(" mean", histogram.sum() / count);
      take(" rms", std::sqrt(histogram.sum_squares() / count));
      histogram.Clear();
      histogram.set_num(count);
    }
  }
  numbers.values =
      Tensor::FromValues(DType::kFloat32, {static_cast<int64_t>(values.size())}, values);
  numbers.rest = proto.SerializeAsString();
  return numbers;
}

std::optional<Tensor> BucketsLike(const Tensor& buckets, const Tensor& like) {
  constexpr double kShareThatMayMove = 1e-3;
  if (buckets.dtype() != DType::kFloat64 || like.dtype() != DType::kFloat64 ||
      buckets.shape() != like.shape() || like.shape().size() != 2 || like.shape()[1] != kColumns ||
      !buckets.has_value() || !like.has_value())
    return std::nullopt;
  const std::vector<double> own = buckets.Values<double>();
  const std::vector<double> other = like.Values<double>();
  if (!AreBuckets(other)) return std::nullopt;
  double total = 0;
  double moved = 0;  // Across the edge after this bucket.
  double most_moved = 0;
  for (size_t count = kColumns - 1; count < own.size(); count += kColumns) {
    total += other[count];
    moved += own[count] - other[count];
    most_moved = std::max(most_moved, std::abs(moved));
  }
  std::vector<float> values(own.begin(), own.end());
  if (moved == 0 && most_moved <= std::max(1.0, kShareThatMayMove * total)) {
    for (size_t count = kColumns - 1; count < own.size(); count += kColumns)
      values[count] = static_cast<float>(other[count]);
  }
  return Tensor::FromValues(DType::kFloat32, buckets.shape(), values);
}

}  // namespace tfreplay
