#include "replay/omissions.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.h"
#include "base/text.h"
#include "core/op_names.h"
#include "replay/coverage.h"

namespace tfreplay {
namespace {

bool ComputesNothing(std::string_view op) {
  return IsOneOf(op,
                 {"_EagerConst", "Identity", "ReadVariableOp", "VarHandleOp", "VarIsInitializedOp",
                  "OptionalHasValue", "OptionalGetValue", "LookupTableExport"}) ||
         DrivesPipeline(op) || MakesTable(op) || op.starts_with("Anonymous");
}

}  // namespace

RunKind KindOfRun(CallKind kind, const HandleMaker& maker) {
  if (!RunsEagerly(kind)) return RunKind::kSession;
  const bool is_function =
      kind == CallKind::kExecute && (maker.is_function || maker.op.ends_with("PartitionedCall"));
  return is_function ? RunKind::kFunction : RunKind::kEagerOps;
}

void Omissions::NoteRun(const RunningCall& call, const Status& status) {
  if (call.is_ours() || !RunsGraph(call.kind) || !call.session || !call.recorded) return;
  NoteRun({.id = call.id,
           .effects = call.plan.effects(),
           .state_of = [&](size_t influence) { return call.plan.SharedStateOf(influence); },
           .code = status.code,
           .kind = KindOfRun(call.kind, call.maker),
           .has_feeds = call.feed_bytes > 0,
           .has_outputs = !call.recorded->response.outputs.empty()},
          call.maker.op);
}

void Omissions::NoteRun(const EndedRun& run, std::string_view op) {
  // Older versions free a variable with an op, which leaves no value to compare.
  if (op == "DestroyResourceOp") return;
  state_.NoteRun(run);
  if (run.is_graph()) graph_failed_last_ = run.code != Code::kOk;
  if (run.code != Code::kOk) return;
  bool has_result = run.has_outputs;
  for (const Effects::Write& write : run.effects.writes) {
    if (!IsVariableOrTable(run.effects.influences[write.state].kind)) continue;
    // An initial value is no result, though an initializer has computed it.
    has_result |= write.builds_on_itself();
    has_graph_assignment_ |= run.is_graph();
  }
  has_graph_result_ |= has_result && run.is_graph();
  has_eager_result_ |=
      has_result && !run.is_graph() && !ComputesNothing(op) && !run.effects.builds_pipeline;
}

void Omissions::NoteSnapshot(const RunningCall& snapshot) {
  const Effects& effects = snapshot.plan.effects();
  for (const Effects::Write& write : effects.writes)
    state_.NoteRestored(snapshot.plan.StateOf(write.state));
  for (size_t i = 0; i < effects.influences.size(); ++i)
    state_.NoteCompared(snapshot.plan.StateOf(i));
}

// A program whose first function fails has usually built its model by then, with eager ops.
bool Omissions::FailedTooEarly(const SourceOutline& source, const CallRange& calls,
                               const ReplayResult& result) const {
  const bool saw_all_results =
      calls.first <= 1 && calls.last >= source.last_call &&
      result.calls_by_verdict.upper_bound(Verdict::kClose) == result.calls_by_verdict.end();
  return source.ended_badly() && saw_all_results && !has_graph_result_ &&
         (graph_failed_last_ || !has_eager_result_);
}

void Omissions::Report(const SourceOutline& source, const CallRange& calls, ReplayResult& result,
                       const std::string& where) const {
  Coverage& coverage = result.coverage;
  if (const std::string left_out = source.sample.ToString(); !left_out.empty())
    result.notes.push_back(where + "the recording is a sample, and leaves out " + left_out);
  if (FailedTooEarly(source, calls, result)) {
    const ExitStatus end{source.program_end->exit_code, source.program_end->signal};
    AddUnchecked(coverage,
                 {FindingCode::kProgramFailed, 1, false,
                  fmt::format("{}the program ended with {} before it had computed a result", where,
                              end.ToString()),
                  "make the program run, and record it again"});
  }
  result.uncompared_variables =
      std::max(result.uncompared_variables, state_.Report(source, calls, where, coverage));
  if (source.stateless_ops == 0) return;
  // Format 1 left those ops out by design. Beside a function or a graph they are mostly glue, so
  // the entry starts out as accepted.
  const bool is_glue = source.format_version == 1 && (has_graph_result_ || has_graph_assignment_);
  AddUnchecked(coverage, {FindingCode::kUnrecordedEagerOps, source.stateless_ops, is_glue,
                          where + "the recording leaves out " +
                              Count(source.stateless_ops, "stateless eager op"),
                          "record the program again with this tfreplay"});
}

}  // namespace tfreplay
