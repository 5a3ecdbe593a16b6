// Publishes what one worker's taps show.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include <vector>
#include "base/descriptor.h"
#include "debug/kernel_graph.h"
#include "debug/problems.h"
#include "debug/tap_socket.h"
#include "debug/watch.h"

namespace tfreplay {

// What is known of one signature of one session.
struct WatchedSignature {
  std::optional<Origins> origins;
  int64_t runs = 0;
  // All that its calls have run, and their graphs by device.
  std::vector<std::shared_ptr<const WatchedKernel>> kernels;
  std::set<std::pair<std::string, std::string>> known;  // Devices and names.
  std::map<std::string, std::string> graphs;
};

// What the readers of all workers share. `mutex` guards all of it, and each reader's own state.
struct WatchState {
  const WatchOptions& options;
  Selection selection;
  Problems& problems;
  DebugPublisher* publisher = nullptr;
  DebugNodes debug_nodes = DebugNodes::kNone;
  bool is_rehearsal = false;  // It only finds the graphs.
  WatchResult result;
  bool has_no_url_left = false;
  std::mutex mutex;
};

class TapReader {
 public:
  explicit TapReader(WatchState& state);

  TapSocket& socket() { return socket_; }

  // Before the call is sent. The signature must outlive the reader.
  void Expect(CallId call, CoreMetadata metadata, WatchedSignature& signature);
  // Returns once all of the call has been published.
  void Await(CallId call);

 private:
  struct Call {
    CoreMetadata metadata;
    WatchedSignature* signature;
    std::unique_ptr<DebugRun> run;

    int64_t last_time_us = 0;
  };

  std::optional<ipc::TapAnswer> Dispatch(ipc::TapMessage& message);
  void End(const std::exception_ptr& failure);
  std::optional<ipc::TapAnswer> Take(ipc::TapBegin& begin);
  std::optional<ipc::TapAnswer> Take(ipc::TapKernel& kernel);
  std::optional<ipc::TapAnswer> Take(ipc::TapTensor& tapped);
  std::optional<ipc::TapAnswer> Take(ipc::TapRefused& refused);
  std::optional<ipc::TapAnswer> Take(ipc::TapEnd& end);
  static std::optional<ipc::TapAnswer> Take(ipc::TapRun& /*run*/) { return std::nullopt; }

  void SendGraphs(Call& call);
  [[nodiscard]] std::vector<ipc::TapMode> ModesOf(const WatchedKernel& kernel) const;
  // With the modes that changed gates have changed.
  ipc::TapAnswer NewAnswer();

  WatchState& state_;

  std::vector<std::shared_ptr<const WatchedKernel>> kernels_;
  std::map<CallId, Call> calls_;
  uint64_t gate_changes_ = 0;
  std::string last_overridden_;
  bool has_ended_ = false;
  std::condition_variable changed_;
  TapSocket socket_;  // Last, as its thread uses the others.
};

}  // namespace tfreplay
