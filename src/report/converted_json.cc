#include "report/converted_report.h"
#include "report/explain_json.h"
#include "report/replay_json.h"

namespace tfreplay {
namespace {

Json PortPairJson(const PortPair& port) {
  constexpr std::array kBases = {"map", "signature", "name", "shape", "value"};
  return {{"kind", port.is_input ? "input" : "output"},
          {"tensorflow", port.ours},
          {"converted", port.theirs},
          {"matched_by", kBases[static_cast<size_t>(port.basis)]},
          {"channels_first", port.is_channels_first},
          {"quantized", port.is_quantized}};
}

Json PassedOverJson(const PassedOver& one) {
  return {{"description", one.description},
          {"first_call", Number(one.first_call)},
          {"calls", one.calls},
          {"reason", one.reason}};
}

Json FidelityJson(const Fidelity& one) {
  constexpr std::array kStates = {"good", "too-few-inputs", "too-noisy", "changes-decisions"};
  return {{"tensor", one.tensor},
          {"state", kStates[static_cast<size_t>(one.state)]},
          {"snr", one.ratio ? NumberJson(one.ratio->overall) : Json()},
          {"worst_snr", one.ratio ? NumberJson(one.ratio->lowest()) : Json()},
          {"snr_by_channel", one.ratio ? ListOf(one.ratio->by_channel, NumberJson) : Json()},
          {"min_snr", one.least_snr},
          {"decisions", one.decisions},
          {"changed", one.changed},
          {"clearly_changed", one.clearly_changed},
          {"max_changed", one.most_changed}};
}

Json ConvertedJson(const ConvertedSummary& summary) {
  constexpr std::array kPrecisions = {"full", "half", "quantized"};
  return {{"file", summary.file},
          {"runtime", ProductName(summary.product)},
          {"version", OrNull(summary.version)},
          {"settings", summary.settings},
          {"precision", kPrecisions[static_cast<size_t>(summary.precision)]},
          {"against", summary.is_against_recording ? "recording" : "tensorflow"},
          {"ports", ListOf(summary.ports, PortPairJson)},
          {"fixed_batch", summary.fixed_batch > 0 ? Json(summary.fixed_batch) : Json()},
          {"passed_over", ListOf(summary.passed_over, PassedOverJson)},
          {"outputs", ListOf(summary.fidelities, FidelityJson)}};
}

Json LayerJson(const LayerNoise& row) {
  Json saturation;
  if (const auto& range = row.saturation) {
    saturation = {{"range", {NumberJson(range->least), NumberJson(range->greatest)}},
                  {"needed", {NumberJson(range->needed_least), NumberJson(range->needed_greatest)}},
                  {"share", range->share}};
  }
  return {{"node", row.layer.node},
          {"op", row.layer.op},
          {"covers", row.layer.covers},
          {"converted_nodes", ConvertedPartJson(row.layer.converted.value())["nodes"]},
          {"own_snr", OrNull(row.own, NumberJson)},
          {"snr", NumberJson(row.total)},
          {"output_snr", OrNull(row.effect, NumberJson)},
          {"saturation", saturation}};
}

}  // namespace

std::string ToJson(const ConvertedResult& result) {
  Json json = ReplayJson(result.replay);
  json.erase("time");
  json["converted"] = ConvertedJson(result.summary);
  return Document(json);
}

std::string ToJson(const ConvertedExplainReport& report) {
  const ConvertedExplanation& found = report.found;
  Json json = ExplainJson({found.explanation, report.small_file});
  json["converted"] = ConvertedJson(found.summary);
  json["converted"]["layers"] = ListOf(found.layers, LayerJson);
  json["converted"]["keep_in_float"] =
      ListOf(found.keep_in_float, [&](size_t i) { return found.layers[i].layer.node; });
  return Document(json);
}

}  // namespace tfreplay
