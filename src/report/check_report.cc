#include "report/check_report.h"

#include <fmt/core.h>

#include "base/text.h"
#include "replay/packages.h"
#include "report/compare_report.h"
#include "report/coverage_report.h"
#include "report/explain_json.h"
#include "report/replay_json.h"
#include "upgrade/check.h"

namespace tfreplay {
namespace {

using CheckCause = CheckResult::Cause;

constexpr Wording kOldRunWording{"was ", "", "old", "new"};

std::string KerasOf(const CheckResult::Run& run) { return KerasVersionIn(run.packages); }

std::string EnvironmentText(const CheckResult::Run& run) {
  return "TensorFlow " + run.tensorflow +
         (KerasOf(run).empty() ? "" : " with Keras " + KerasOf(run));
}

std::string_view WhatChanged(const CheckResult& result) {
  if (result.role == Role::kTraining) return "training";
  if (result.role == Role::kEvaluation) return "evaluation";
  return result.role == Role::kInference ? "predictions" : "results";
}

std::string PlaceOf(const Culprit& culprit) {
  return culprit.scope.empty() ? fmt::format("{} ({})", culprit.node, culprit.op)
                               : fmt::format("layer \"{}\"", culprit.scope);
}

std::string GraphClause(const CheckResult& result) {
  if (!result.dataset_changes.empty()) return ": a dataset's function is built otherwise";
  if (!result.parting) return "";
  const std::string own = KerasOf(result.runs.own);
  const std::string base = KerasOf(result.runs.base);
  const std::string place = PlaceOf(result.parting->culprit);
  if (own.empty() || base.empty() || own == base)
    return fmt::format(": the new run builds {} otherwise", place);
  return fmt::format(": Keras {} builds {} otherwise than {}", own, place, base);
}

std::string Answer(const CheckResult& result) {
  const ReplayResult& replay = result.replay;
  const std::string changed = fmt::format("{} changed, because ", WhatChanged(result));
  if (!result.still_runs) return "the program no longer runs";
  switch (result.cause) {
    case CheckCause::kKernel:
      if (replay.verdict == Verdict::kIncompatible)
        return "the old graphs do not run on the new TensorFlow; give --base-tf";
      return changed + "a kernel did" +
             (result.parting ? fmt::format(": {} ({})", result.parting->culprit.node,
                                           result.parting->culprit.op)
                             : "");
    case CheckCause::kGraph:
      return changed + "the graph did" + GraphClause(result);
    case CheckCause::kWeights:
      return changed + "the weights did: " + replay.findings.front().message;
    case CheckCause::kInputs:
      return changed + "the inputs did";
    default:
      return replay.verdict <= Verdict::kClose
                 ? "the program still runs, and its results agree"
                 : "nothing that was checked has changed, but not everything could be";
  }
}

void WriteEvidence(const CheckResult& result, TextWriter& out) {
  if (result.difference) {
    const bool is_transplanted =
        result.cause == CheckCause::kGraph && result.dataset_changes.empty();
    out.Line(fmt::format("in call {}{}, {}", Number(result.difference->call),
                         is_transplanted ? ", on the same weights and inputs" : "",
                         DifferenceLine(*result.difference, kOldRunWording)),
             2);
  }
  for (const GraphChange& change : result.dataset_changes)
    out.Line(ChangeLine(change, kOldRunWording), 2);
  if (!result.parting || !result.dataset_changes.empty()) return;
  const Culprit& culprit = result.parting->culprit;
  if (result.cause == CheckCause::kGraph)
    out.Line(fmt::format("the first value that only the {} graph has comes from {} ({})",
                         result.parting->is_in_old_graph ? "old" : "new", culprit.node, culprit.op),
             2);
  if (!culprit.source_line.empty()) out.Line("written at " + culprit.source_line, 2);
}

void WriteParts(const CheckResult& result, TextWriter& out) {
  out.Line(fmt::format("from {} to {}", EnvironmentText(result.runs.base),
                       EnvironmentText(result.runs.own)),
           2);
  if (result.kernels && result.cause != CheckCause::kKernel) {
    out.Labelled("kernels",
                 *result.kernels <= Verdict::kClose
                     ? "the old graphs give the same results on " + result.runs.own.tensorflow
                     : fmt::format("the old graphs are {} on {}", VerdictName(*result.kernels),
                                   result.runs.own.tensorflow),
                 2);
  }
  if (result.paired_calls > 0 &&
      (result.cause != CheckCause::kGraph || !result.dataset_changes.empty())) {
    out.Labelled(
        "graphs",
        fmt::format("{} ran on the old run's inputs and {}; {} and {} compared",
                    Count(result.paired_calls, "call"), Count(result.paired_weights, "weight"),
                    Count(result.replay.compared_tensors, "result"),
                    Count(result.replay.compared_variables, "update")),
        2);
  }
  for (const std::string& sentence : result.left_to_chance)
    out.Labelled("not counted", sentence, 2);
  if (!result.still_runs) return;
  const std::optional<RatioEstimate>& time = result.time_ratio;
  out.Labelled("speed",
               !time ? "too few repeated calls to tell"
                     : fmt::format("{:.2f}x the old run's time in those calls ({:.2f} to {:.2f})",
                                   time->ratio, time->low, time->high),
               2);
}

Json RunJson(const CheckResult::Run& run) {
  return {{"tensorflow", OrNull(run.tensorflow)}, {"packages", run.packages}};
}

}  // namespace

StyledText CheckText(const CheckResult& result, Detail detail) {
  TextWriter out;
  const ReplayWriter writer(result.replay, kOldRunWording, detail, out);
  out.TonedLine({"", ToneOf(result.replay.verdict), VerdictName(result.replay.verdict),
                 ": " + Answer(result)});
  WriteEvidence(result, out);
  WriteParts(result, out);
  if (detail == Detail::kFull) writer.Totals();
  if (detail != Detail::kFull) WriteCoverage(result.replay.coverage, result.replay.findings, out);
  if (detail == Detail::kFull || !result.difference) writer.Findings();
  writer.Notes();
  return out.styled();
}

std::string ToJson(const CheckResult& result) {
  constexpr std::array kOrigins = {"", "kernel", "graph", "weights", "inputs"};
  const std::optional<RatioEstimate>& time = result.time_ratio;
  Json json = {
      {"verdict", VerdictName(result.replay.verdict)},
      {"origin", OrNull(kOrigins.at(static_cast<size_t>(result.cause)))},
      {"culprit",
       result.parting ? CulpritJson(result.parting->culprit, result.parting->call) : Json()},
      {"culprit_run",
       result.parting ? Json(result.parting->is_in_old_graph ? "old" : "new") : Json()},
      {"still_runs", result.still_runs},
      {"kernels", OrNull(result.kernels, VerdictName)},
      {"old", RunJson(result.runs.base)},
      {"new", RunJson(result.runs.own)},
      {"left_to_chance", result.left_to_chance},
      {"speed",
       time ? Json{{"ratio", time->ratio}, {"ratio_low", time->low}, {"ratio_high", time->high}}
            : Json()}};
  json.update(ReplayJson(result.replay));
  for (const char* key : {"time", "substituted", "stateless_ops"}) json.erase(key);
  return Document(json);
}

}  // namespace tfreplay
