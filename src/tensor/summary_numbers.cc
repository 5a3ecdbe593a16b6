#include "tensor/summary_numbers.h"

#include <cmath>

#include "proto/summary.pb.h"

namespace tfreplay {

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

}  // namespace tfreplay
