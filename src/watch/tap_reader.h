// A TapReader receives the kernel outputs that one runtime's taps report, and publishes them.
// OnEvent and OnEnd run on the runtime's tap thread; Expect and Await run on the replay's thread.
#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include <vector>
#include "runtime/launcher.h"
#include "tfdbg/problems.h"
#include "watch/kernel_graph.h"
#include "watch/watch.h"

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

// What the readers of all runtimes share. `mutex` guards all of it, and each reader's own state.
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

class TapReader final : public TapListener {
 public:
  explicit TapReader(WatchState& state) : state_(state) {}

  std::optional<TapAnswer> OnEvent(TapEvent& event) override;
  void OnEnd(const std::exception_ptr& failure) override;

  // Announces a watched call, before it is sent. The signature must outlive the reader.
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

  std::optional<TapAnswer> Take(TapBegin& begin);
  std::optional<TapAnswer> Take(TapKernel& kernel);
  std::optional<TapAnswer> Take(TapTensor& tapped);
  std::optional<TapAnswer> Take(TapRefused& refused);
  std::optional<TapAnswer> Take(TapEnd& end);
  static std::optional<TapAnswer> Take(TapRun& /*run*/) { return std::nullopt; }

  void SendGraphs(Call& call);
  [[nodiscard]] std::vector<TapMode> ModesOf(const WatchedKernel& kernel) const;
  // Returns an answer that resends every kernel's modes if a server has opened or closed a gate.
  TapAnswer NewAnswer();

  WatchState& state_;

  std::vector<std::shared_ptr<const WatchedKernel>> kernels_;
  std::map<CallId, Call> calls_;
  uint64_t gate_changes_ = 0;
  std::string last_overridden_;
  bool has_ended_ = false;
  std::condition_variable changed_;
};

}  // namespace tfreplay
