#include "report/replay_json.h"

#include "report/coverage_report.h"
#include "report/impact_json.h"
#include "report/json.h"

namespace tfreplay {
namespace {

Json FindingJson(const Finding& finding) {
  return {
      {"call", CallOrNull(finding.call)},
      {"step", finding.step == 0 ? Json() : Json(finding.step)},
      {"verdict", VerdictName(finding.verdict)},
      {"code", FindingCodeName(finding.code)},
      {"accepted", finding.accepted},
      {"description", OrNull(finding.call_description)},
      {"tensor", finding.differences.empty() ? Json() : Json(finding.differences.front().tensor)},
      {"message", finding.message},
      {"remedy", OrNull(finding.remedy)},
      {"affected_calls", finding.affected_calls},
      {"differences", ListOf(finding.differences, DifferenceJson)}};
}

Json SetupDifferenceJson(const SetupDifference& difference) {
  return {{"name", difference.name},
          {"recorded", difference.recorded},
          {"replayed", difference.replayed}};
}

Json RulingJson(const Ruling& ruling) {
  return {{"rounding", ruling.is_rounding},
          {"reason", ruling.reason},
          {"difference", NumberJson(ruling.difference)},
          {"recorded_error", OrNull(ruling.recorded_error, NumberJson)},
          {"replayed_error", OrNull(ruling.replayed_error, NumberJson)},
          {"control_noise", OrNull(ruling.control_noise, NumberJson)}};
}

}  // namespace

Json DifferenceJson(const Difference& difference) {
  Json worst;
  if (const auto& element = difference.worst) {
    worst = {{"index", element->index},
             {"label", OrNull(element->label)},
             {"recorded", element->recorded},
             {"replayed", element->replayed},
             {"absolute_error", NumberJson(element->absolute_error)},
             {"relative_error", NumberJson(element->relative_error)}};
  }
  return {{"call", Number(difference.call)},
          {"tensor", difference.tensor},
          {"recorded_type", difference.recorded_type},
          {"replayed_type", difference.replayed_type},
          {"elements", difference.elements},
          {"elements_beyond_tolerance", difference.elements_beyond_tolerance},
          {"rtol", difference.rtol},
          {"atol", difference.atol},
          {"largest_ulps", OrNull(difference.largest_ulps)},
          {"worst", worst},
          {"allowed_error", OrNull(difference.allowed_error, NumberJson)},
          {"update", OrNull(difference.update, NumberJson)},
          {"ruling", OrNull(difference.ruling, RulingJson)}};
}

Json ReplayJson(const ReplayResult& result) {
  Json calls = {{"total", result.total_calls}};
  for (int i = 0; i <= static_cast<int>(Verdict::kCrashed); ++i) {
    const auto found = result.calls_by_verdict.find(static_cast<Verdict>(i));
    calls[std::string(VerdictName(static_cast<Verdict>(i)))] =
        found != result.calls_by_verdict.end() ? found->second : 0;
  }
  const bool has_failure = !result.findings.empty() && !result.findings.front().accepted;
  Json json = {
      {"verdict", VerdictName(result.verdict)},
      {"tensorflow", OrNull(result.tensorflow_version)},
      {"calls", calls},
      {"tensors",
       {{"compared", result.compared_tensors},
        {"identical", result.identical_tensors},
        {"close", result.close_tensors}}},
      {"variables",
       {{"compared", result.compared_variables},
        {"identical", result.identical_variables},
        {"uncompared", result.uncompared_variables}}},
      {"substituted", ByOutsideKind(result.substituted, OutsideKind::kSeededDraws,
                                    [](uint64_t count) { return count; })},
      {"rerun_collectives", result.rerun_collectives},
      {"gpu_change", result.gpu_change ? Json{{"recorded", result.gpu_change->recorded},
                                              {"replayed", result.gpu_change->replayed}}
                                       : Json()},
      {"stateless_ops", result.stateless_ops},
      {"coverage", CoverageJson(result.coverage)},
      {"first_failure", has_failure ? FindingJson(result.findings.front()) : Json()},
      {"findings", ListOf(result.findings, FindingJson)},
      {"least_close", OrNull(result.least_close, DifferenceJson)},
      {"rounding",
       {{"values", result.rounded_values}, {"tensors", ListOf(result.rounding, DifferenceJson)}}},
      {"incompatibilities", result.incompatibilities},
      {"setup_differences", ListOf(result.setup_differences, SetupDifferenceJson)},
      {"allow_read",
       ListOf(result.refused_folders, [](const fs::path& folder) { return folder.native(); })},
      {"notes", result.notes},
      {"tensorflow_log", result.tensorflow_log},
      {"time",
       {{"recorded_us", Microseconds(result.recorded_ns)},
        {"replayed_us", Microseconds(result.replayed_ns)}}},
  };
  json.update(ImpactJson(result.impact));
  return json;
}

std::string ToJson(const ReplayResult& result) { return Document(ReplayJson(result)); }

}  // namespace tfreplay
