#include "report/explain_json.h"

#include "report/explain_report.h"
#include "report/origin_text.h"
#include "report/replay_json.h"

namespace tfreplay {
namespace {

template <typename T>
Json BothJson(const Both<T>& both) {
  return {{"setup", both.own}, {"base", both.base}};
}

Json OpJson(const NamedOp& op) {
  return {{"node", op.node},
          {"op", op.op},
          {"iteration", OrNull(op.iteration)},
          {"outer_iterations", op.outer_iterations}};
}

Json InputJson(const CulpritInput& input) {
  const TensorSummary& summary = input.summary;
  return {{"name", input.name},
          {"type", input.type},
          {"preview", input.preview},
          {"identical", input.is_identical},
          {"min", NumberJson(summary.min)},
          {"max", NumberJson(summary.max)},
          {"nans", summary.nans},
          {"infinities", summary.infinities()},
          {"zeros", summary.zeros}};
}

Json DataOriginJson(const DataOrigin& data) {
  return {{"call", CallOrNull(data.call)},
          {"holder", OrNull(data.holder)},
          {"index", data.holder.empty() ? Json() : Json(data.index)},
          {"source", OrNull(data.source_line)},
          {"file", OrNull(data.file)},
          {"line", OrNull(data.line)},
          {"record", OrNull(data.record)},
          {"candidates", data.candidates},
          {"index_in_call", data.index_in_call}};
}

Json ChanceJson(const Chance& chance) {
  return {{"kind", ChanceName(chance.kind)},
          {"node", chance.node},
          {"op", chance.op},
          {"function", OrNull(chance.function)},
          {"source", OrNull(chance.source_line)},
          {"first_effect", Number(chance.first_effect)},
          {"message", chance.node + " " + std::string(ChanceText(chance.kind))},
          {"remedy", RemedyFor(chance.kind)}};
}

Json NanJson(const NanTrace& trace) {
  return {{"made", trace.made},
          {"first_seen", trace.first_seen},
          {"path", ListOf(trace.path, OpJson)},
          {"infinity_origin", OrNull(trace.infinity_origin, OpJson)},
          {"data", OrNull(trace.data, DataOriginJson)}};
}

Json ChangeJson(const SettingChange& change) {
  return {
      {"key", change.key}, {"value", change.value}, {"side", change.is_on_base ? "base" : "setup"}};
}

}  // namespace

Json ConvertedPartJson(const ConvertedPart& part) {
  constexpr std::array kBlames = {"converter",   "left-out", "weights",  "unset-variable",
                                  "unsupported", "runtime",  "precision"};
  return {{"blame", kBlames[static_cast<size_t>(part.blame)]},
          {"nodes", ListOf(part.nodes,
                           [](const NamedOp& op) {
                             return Json{{"node", op.node}, {"op", op.op}};
                           })},
          {"detail", OrNull(part.detail)}};
}

Json CulpritJson(const Culprit& culprit, CallId call) {
  Json json = {{"call", Number(call)}};
  json.update(OpJson(culprit));
  json.update(
      Json{{"covers", culprit.covers},
           {"function", OrNull(culprit.function)},
           {"source", OrNull(culprit.source_line)},
           {"kernels", BothJson<Json>({OrNull(culprit.kernels.own), OrNull(culprit.kernels.base)})},
           {"opaque", culprit.is_opaque},
           {"narrowed_to", culprit.narrowed_to},
           {"feed", culprit.is_feed},
           {"confirmed", culprit.is_confirmed},
           {"inputs", ListOf(culprit.inputs, InputJson)},
           {"difference", OrNull(culprit.difference, DifferenceJson)},
           {"endings", OrNull(culprit.endings, BothJson<std::string>)},
           {"float64_error",
            OrNull(culprit.float64_error,
                   [](const Both<double>& errors) {
                     return BothJson<Json>({NumberJson(errors.own), NumberJson(errors.base)});
                   })},
           {"amplifier", OrNull(culprit.amplifier, OpJson)},
           {"scope", OrNull(culprit.scope)},
           {"variables", culprit.variables},
           {"compiled", culprit.is_compiled},
           {"group", culprit.group},
           {"recurs", culprit.recurs}});
  if (culprit.converted) json["converted"] = ConvertedPartJson(*culprit.converted);
  return json;
}

Json ExplainJson(const ExplainReport& report) {
  constexpr std::array kResults = {"nothing", "found", "not-located"};
  const Explanation& found = report.explanation;
  const Json search = ReplayJson(found.replay);
  const bool names_version = found.tried_several_versions && found.call != CallId::kNone;
  Json small;
  if (found.small_case && !report.small_file.empty()) {
    small = {{"file", report.small_file},
             {"nodes", found.small_case->nodes},
             {"whole_call", found.small_case->is_whole_call}};
  }
  return {
      {"result", kResults[static_cast<size_t>(found.result)]},
      {"culprit",
       OrNull(found.culprit, [&](const Culprit& one) { return CulpritJson(one, found.call); })},
      {"cause", OrNull(CauseText(found.cause))},
      {"cause_changes", ListOf(found.cause, ChangeJson)},
      {"cause_removes_all", found.cause.empty() ? Json() : Json(found.cause_removes_all)},
      {"nan", OrNull(found.nan, NanJson)},
      {"call", CallOrNull(found.call)},
      {"step", found.step == 0 ? Json() : Json(found.step)},
      {"loss", OrNull(found.loss, [](const Loss& loss) { return loss.tensor; })},
      {"noticed_in", CallOrNull(found.noticed_in)},
      {"culprits",
       ListOf(found.culprits, [&](const Culprit& one) { return CulpritJson(one, found.call); })},
      {"all_found", found.culprits.empty() ? Json() : Json(found.has_all_culprits)},
      {"region", ListOf(found.region, OpJson)},
      {"compilations", found.compilations},
      {"chances", ListOf(found.chances, ChanceJson)},
      {"repeated_calls", found.repeated_calls},
      {"obstacle", OrNull(found.obstacle)},
      {"verdict", found.is_about_nans ? Json() : search["verdict"]},
      {"first_failure", found.is_about_nans ? Json() : search["first_failure"]},
      {"coverage", search["coverage"]},
      {"tensorflow", search["tensorflow"]},
      {"base_tensorflow", OrNull(found.base_version)},
      {"first_differing_version", names_version ? search["tensorflow"] : Json()},
      {"agreeing_versions", found.agreeing_versions},
      {"repeatability_test", found.is_repeatability_test},
      {"agrees_with_itself", OrNull(found.agrees_with_itself, BothJson<bool>)},
      {"taps_changed_nothing", OrNull(found.taps_changed_nothing)},
      {"setup_differences", search["setup_differences"]},
      {"small_recording", small},
      {"script", OrNull(report.script_file)},
      {"notes", found.notes},
  };
}

std::string ToJson(const ExplainReport& report) { return Document(ExplainJson(report)); }

}  // namespace tfreplay
