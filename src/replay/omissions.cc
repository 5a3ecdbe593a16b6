#include "replay/omissions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "replay/coverage.h"

namespace tfreplay {
namespace {

bool RunsFunctionOrGraph(const RunningCall& call) {
  if (!RunsEagerly(call.kind)) return true;
  return call.maker.op.ends_with("PartitionedCall") ||
         call.session->model().graph().FindFunction(call.maker.op) != nullptr;
}

bool EndedBadly(const Survey& survey) {
  const auto& end = survey.program_end;
  return end && (end->exit_code != 0 || end->signal != 0);
}

}  // namespace

void Omissions::NoteRun(const RunningCall& call, const Status& status) {
  NoteWrites(call, status);
  if (call.is_ours() || !RunsGraph(call.kind) || !call.session || !call.recorded) return;
  const bool is_graph = RunsFunctionOrGraph(call);
  has_run_ = true;
  // tf.data gives its pipelines, and their functions, to Grappler too.
  has_optimised_graph_ |= is_graph || call.plan.effects().builds_pipeline;
  if (is_graph) graph_failed_last_ = !status.ok();
  has_graph_result_ |= is_graph && status.ok() &&
                       (!call.recorded->response.outputs.empty() || call.plan.writes_variables());
}

void Omissions::NoteWrites(const RunningCall& call, const Status& status) {
  const Effects& effects = call.plan.effects();
  for (const Effects::Write& write : effects.writes) {
    const Influence& influence = effects.influences[write.state];
    if (influence.kind > Influence::Kind::kMutableTable) continue;
    // A random layer's counter in a dataset is checked with the dataset's function.
    if (effects.builds_pipeline && influence.kind == Influence::Kind::kOtherVariable &&
        !RunsFunctionOrGraph(call))
      continue;
    const std::shared_ptr<State>& state = call.plan.SharedStateOf(write.state);
    has_update_ |= write.builds_on_itself() && status.ok();
    if (write.builds_on_itself() || write.is_computed) {
      Updated& updated = uncompared_[state.get()];
      if (!updated.state)
        updated = {state, influence.label.empty() ? influence.op : influence.label, call.id};
    } else if (status.ok()) {
      uncompared_.erase(state.get());  // Nothing can read the earlier value any more.
    }
  }
}

void Omissions::Report(const ReplayOptions& options, const Survey& survey, Findings& findings,
                       ReplayResult& result) const {
  result.uncompared_variables = uncompared_.size();
  ReportState(options, survey, findings);
  ReportEagerOps(survey.stateless_ops, findings, result.coverage);
  ReportSettings(options, findings);
  const bool has_computed = result.compared_tensors > 0 || has_update_;
  if (EndedBadly(survey) && (!has_computed || (graph_failed_last_ && !has_graph_result_))) {
    const ExitStatus end{survey.program_end->exit_code, survey.program_end->signal};
    findings.BlameFile(findings.Add(
        FindingCode::kProgramFailed,
        fmt::format("the program ended with {} before it had computed a result", end.ToString()),
        "make the program run, and record it again"));
  }
}

void Omissions::ReportState(const ReplayOptions& options, const Survey& survey,
                            Findings& findings) const {
  if (uncompared_.empty()) return;
  std::vector<std::pair<CallId, std::string>> updates;
  for (const auto& [state, updated] : uncompared_) updates.emplace_back(updated.call, updated.name);
  std::ranges::sort(updates);
  std::vector<std::string> names;
  for (const auto& [call, name] : updates) names.push_back(name);
  const char* remedy = "let the program end by itself or by SIGTERM, and record it again";
  if (options.calls.last < survey.last_call) {
    remedy = "widen --calls up to a snapshot, or record with --variables-every 1";
  } else if (!EndedBadly(survey)) {
    remedy =
        "use `tfreplay compare`, which reads the variables after every call; or record again "
        "with --variables-every 1";
  }
  findings.BlameFile(
      findings.Add(FindingCode::kUncomparedState,
                   fmt::format("no snapshot shows the last update of {}, from call {} on",
                               JoinSome(names, 4), Number(updates.front().first)),
                   remedy),
      uncompared_.size());
}

// Recordings in format 1 left stateless eager ops out. Beside a function or a graph, those are
// mostly glue, and such recordings have always passed.
void Omissions::ReportEagerOps(uint64_t count, Findings& findings, Coverage& coverage) const {
  if (count == 0) return;
  const Unchecked ops{FindingCode::kUnrecordedEagerOps, count, true,
                      "the recording leaves out " + Count(count, "stateless eager op"),
                      "record the program again with this tfreplay"};
  if (has_graph_result_) return AddUnchecked(coverage, ops);
  findings.BlameFile(findings.Add(ops.kind, ops.message, ops.remedy), count);
}

void Omissions::ReportSettings(const ReplayOptions& options, Findings& findings) const {
  if (!has_run_ || has_optimised_graph_) return;
  for (const auto& [key, value] : options.setup.settings) {
    if (!key.starts_with("grappler") && (key != "xla" || value == "off")) continue;
    findings.BlameFile(findings.Add(
        FindingCode::kIdleSetting,
        fmt::format("{}={} had no effect, since only eager ops ran, and no function or graph", key,
                    value),
        "leave the setting out, or put the code in a tf.function"));
  }
}

}  // namespace tfreplay
