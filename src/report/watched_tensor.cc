#include "report/watched_tensor.h"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include "base/text.h"
#include "report/json_parts.h"

namespace tfreplay {
namespace {

std::string Quoted(const std::string& text) {
  const bool is_plain = std::ranges::all_of(
      text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
  return is_plain ? '"' + text + '"' : Dump(text);
}

std::string OrNullText(double value) {
  return std::isfinite(value) ? fmt::format("{}", value) : "null";
}

// "min -1, max 2, mean 0.5, 3 NaN", or a lone number itself.
std::string SummaryText(const TensorSummary& summary, bool is_one_number) {
  if (is_one_number && summary.min == summary.max) return fmt::format("{:g}", summary.min);
  std::vector<std::string> parts;
  if (!std::isnan(summary.min))
    parts.push_back(
        fmt::format("min {:g}, max {:g}, mean {:g}", summary.min, summary.max, summary.mean));
  for (const auto& [count, name] :
       {std::pair(summary.nans, "NaN"), std::pair(summary.positive_infinities, "+inf"),
        std::pair(summary.negative_infinities, "-inf"), std::pair(summary.zeros, "zero")}) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, name));
  }
  return Join(parts, ", ");
}

}  // namespace

std::string TensorNameOf(const WatchKey& key) {
  return key.debug_op == WatchKey().debug_op ? fmt::format("{}:{}", key.node, key.slot)
                                             : key.ToString();
}

std::string WatchedTensorText(const DebugTensor& tensor) {
  std::string text = TensorNameOf(tensor.key);
  if (!tensor.op.empty()) text += " (" + tensor.op + ")";
  if (tensor.iteration >= 0) text += fmt::format(" in iteration {}", tensor.iteration);
  if (tensor.value.dtype() == DType::kInvalid) return Printable(text);
  const std::string summary =
      tensor.summary ? SummaryText(*tensor.summary, tensor.value.shape().empty() &&
                                                        !tensor.summary->has_nan_or_infinity())
                     : "no value";
  return Printable(text + "  " + TypeText(tensor.value) + (summary.empty() ? "" : "  " + summary));
}

std::string WatchedTensorJson(std::string_view run_field, uint64_t run, const DebugTensor& tensor) {
  std::string json = fmt::format(
      R"({{"{}":{},"node":{},"slot":{},"debug_op":{},"device":{},"time_us":{},"op":{},"iteration":{})",
      run_field, run, Quoted(tensor.key.node), tensor.key.slot, Quoted(tensor.key.debug_op),
      Quoted(tensor.device), tensor.time_us, tensor.op.empty() ? "null" : Quoted(tensor.op),
      tensor.iteration < 0 ? "null" : std::to_string(tensor.iteration));
  json += tensor.value.dtype() == DType::kInvalid
              ? R"(,"dtype":null,"shape":null)"
              : fmt::format(R"(,"dtype":"{}","shape":{})", DTypeName(tensor.value.dtype()),
                            ShapeText(tensor.value.shape()));
  const auto& s = tensor.summary;
  if (!s) return json + R"(,"summary":null})";
  return json +
         fmt::format(
             R"(,"summary":{{"min":{},"max":{},"mean":{},"nan":{},"positive_inf":{},"negative_inf":{},"zero":{},"hash":"{:016x}"}}}})",
             OrNullText(s->min), OrNullText(s->max), OrNullText(s->mean), s->nans,
             s->positive_infinities, s->negative_infinities, s->zeros, s->hash);
}

}  // namespace tfreplay
