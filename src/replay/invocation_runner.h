// Replays the sampled invocations of dataset functions, as calls of our own. Each function gets a
// Session to itself, so an invocation can neither see nor change the program's state.
//
// Invocations wait until their process ends, or until they take much memory. So where a pipeline
// runs again, a difference is first met in the program's own call. The two sides of a lockstep run
// must make the same calls, so only the stream decides when they run.
#pragma once

#include <map>
#include <vector>

#include "replay/call_preparer.h"
#include "replay/dataset_ledger.h"
#include "replay/scheduler.h"

namespace tfreplay {

// Not thread-safe.
class InvocationRunner {
 public:
  // `own_calls` counts the calls that the replay adds. The references must outlive the runner.
  InvocationRunner(CallPreparer& preparer, Scheduler& scheduler, DatasetLedger& ledger,
                   uint64_t& own_calls)
      : preparer_(preparer), scheduler_(scheduler), ledger_(ledger), own_calls_(own_calls) {}

  // A function's Session is made like the latest session or context of its process.
  void NoteConfig(ProcessId process, const std::string& config) { configs_[process] = config; }
  void NoteDevices(ProcessId process, const std::vector<Device>& devices) {
    devices_[process] = devices;
  }

  // A difference will be blamed on the call `during`.
  void Add(DatasetInvocation invocation, CallId during);
  [[nodiscard]] bool is_full() const;
  enum class Moment { kMidway, kAtEnd };
  // Runs and judges the waiting invocations of this process. No call may be pending.
  void Run(ReplayedProcess& process, Moment moment);

 private:
  struct Waiting {
    DatasetInvocation invocation;
    CallId during;
  };

  void RunFunction(ReplayedProcess& process, std::vector<Waiting>& all);
  // Returns the call's ticket.
  CallId Submit(ReplayedProcess& process, Waiting& waiting, Request request, Response expected);

  CallPreparer& preparer_;
  Scheduler& scheduler_;
  DatasetLedger& ledger_;
  uint64_t& own_calls_;
  std::map<ProcessId, std::string> configs_;
  std::map<ProcessId, std::vector<Device>> devices_;
  std::map<ProcessId, std::vector<std::vector<Waiting>>> waiting_;  // By function, as first met.
  uint64_t waiting_bytes_ = 0;
  Moment moment_ = Moment::kMidway;
};

}  // namespace tfreplay
