#include "report/json.h"
#include "report/json_parts.h"

namespace tfreplay {
namespace {

Json OutputJson(const RunReport::Output& output) {
  const Tensor& value = output.value;
  return {
      {"name", output.key},     {"tensor", output.tensor},     {"dtype", DTypeName(value.dtype())},
      {"shape", value.shape()}, {"file", OrNull(output.file)}, {"values", FewValuesJson(value)}};
}

}  // namespace

std::string ToJson(const RunReport& report) {
  return Document({{"status", CodeName(report.status.code)},
                   {"message", OrNull(report.status.message)},
                   {"tensorflow", report.tensorflow_version},
                   {"duration_us", Microseconds(report.duration_ns)},
                   {"outputs", ListOf(report.outputs, OutputJson)},
                   {"random_inputs", ListOf(report.random_inputs, SlotJson)}});
}

}  // namespace tfreplay
