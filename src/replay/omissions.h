// Finds the unchecked work that belongs to no one call, and so only becomes known at the end: state
// that was never compared, eager ops that were left out, and a program that failed too early.
// A replay, a diff and `record --strict` all ask this class.
#pragma once

#include "replay/running_call.h"
#include "replay/uncompared_state.h"

namespace tfreplay {

// `maker` is that of an eager call.
RunKind KindOfRun(CallKind kind, const HandleMaker& maker);

// Not thread-safe.
class Omissions {
 public:
  // For each chosen call that ended as expected, before its variables are compared.
  void NoteRun(const RunningCall& call, const Status& status);
  // The same, where nothing is replayed. `op` is that of an Execute.
  void NoteRun(const EndedRun& run, std::string_view op);
  void NoteCompared(const State* state) { state_.NoteCompared(state); }
  void NoteLookupsStoodIn() { state_.NoteLookupsStoodIn(); }
  void NoteChangedCheckpoint(CallId call) { state_.NoteChangedCheckpoint(call); }
  void NoteRestored(const State* state) { state_.NoteRestored(state); }
  // For each chosen snapshot, whatever became of it. If it could not be compared, the finding that
  // says why already stands for its state.
  void NoteSnapshot(const RunningCall& snapshot);

  // Adds to the ledger of `result`, which must have the verdicts of all calls. Each message begins
  // with `where`.
  void Report(const SourceOutline& source, const CallRange& calls, ReplayResult& result,
              const std::string& where = "") const;

 private:
  [[nodiscard]] bool FailedTooEarly(const SourceOutline& source, const CallRange& calls,
                                    const ReplayResult& result) const;

  UncomparedState state_;
  bool has_eager_result_ = false;
  // "Graph" here is a function or a Session's graph, as against eager ops.
  bool has_graph_result_ = false;
  bool has_graph_assignment_ = false;
  bool graph_failed_last_ = false;
};

}  // namespace tfreplay
