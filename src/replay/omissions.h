// Finds the unchecked work that belongs to no one call: state that no snapshot shows, calls that
// never ran, settings that reached nothing, and the like. It only becomes known at the end.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "replay/running_call.h"
#include "replay/survey.h"

namespace tfreplay {

// Not thread-safe.
class Omissions {
 public:
  // For each chosen call that ended as expected, before its variables are compared.
  void NoteRun(const RunningCall& call, const Status& status);
  void NoteCompared(const State* state) { uncompared_.erase(state); }

  // Adds the findings. `result` must have the counts of all calls.
  void Report(const ReplayOptions& options, const Survey& survey, Findings& findings,
              ReplayResult& result) const;

 private:
  struct Updated {
    std::shared_ptr<State> state;  // Held, so that no other state takes its address.
    std::string name;
    CallId call;
  };

  void NoteWrites(const RunningCall& call, const Status& status);
  void ReportState(const ReplayOptions& options, const Survey& survey, Findings& findings) const;
  void ReportEagerOps(uint64_t count, Findings& findings, Coverage& coverage) const;
  void ReportSettings(const ReplayOptions& options, Findings& findings) const;

  std::map<const State*, Updated> uncompared_;
  // "Graph" here is a function or a Session's graph, as against an eager op.
  bool has_graph_result_ = false;
  bool has_optimised_graph_ = false;
  bool has_update_ = false;
  bool has_run_ = false;
  bool graph_failed_last_ = false;
};

}  // namespace tfreplay
