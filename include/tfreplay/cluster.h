// Measures one graph at a time on this machine's devices, on any installed TensorFlow.
//
// TensorFlow runs in a process of its own, so any number of clusters can exist at once. A call that
// outlasts its timeout ends that process, and returns DeadlineExceeded; a crash returns Aborted.
// The next call then starts the item afresh, init ops included.
//
// No method throws. One cluster serves one thread at a time.
#pragma once

#include <filesystem>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "tfreplay/queue_runner.h"
#include "tfreplay/session.h"

namespace tfreplay {

struct ClusterOptions {
  Setup setup;                   // Its settings override the counts below.
  double timeout_seconds = 600;  // For each run.
  int cpu_cores = 0;             // The size of TensorFlow's thread pools; 0 is all cores.
  std::optional<int> gpus;       // By default, all.
  int warmup_runs = 1;
  double close_timeout_seconds = 10;  // How long queue runners get to stop.
  std::string config;                 // ConfigProto.
  std::optional<std::vector<std::filesystem::path>> confine_to;  // As for a Session.
  std::vector<std::filesystem::path> load_libraries;             // Of custom ops.
};

// A property that is not known is empty, or 0.
struct DeviceProperties {
  std::string name;
  std::string type;
  std::string model;
  int cores = 0;
  double frequency_mhz = 0;
  int64_t l1_cache_bytes = 0;
  int64_t l2_cache_bytes = 0;
  int64_t l3_cache_bytes = 0;
  int64_t memory_limit_bytes = 0;
};

struct ClusterStep {
  NamedTensors feeds;
  std::vector<std::string> fetches;
  std::vector<std::string> targets;
};

struct ClusterItem {
  std::string graph;  // GraphDef.
  ClusterStep main;
  std::vector<ClusterStep> init;     // They run once, in order.
  double expected_init_seconds = 0;  // Added to the timeout of each of those.
  std::vector<QueueRunner> queue_runners;
};

struct ClusterRun {
  std::vector<Tensor> outputs;
  // A RunMetadata, with this run's step_stats and the merged cost graph. Empty if not traced.
  std::string run_metadata;
  int64_t start_ns = 0;         // Since the Unix epoch.
  int64_t duration_ns = 0;      // Inside TensorFlow's process, for all runs together.
  std::vector<int64_t> run_ns;  // For each run.
  bool was_widened = false;     // Whether `precision=float64` changed any of its arithmetic.
};

struct Repetition {
  int runs = 1;                   // On each thread.
  std::optional<double> seconds;  // After that, no run starts but a thread's first.
  int threads = 1;
};

class Cluster {
 public:
  explicit Cluster(ClusterOptions options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  // Starts TensorFlow, and lists its devices without their XLA aliases. `devices` may be null.
  Status Provision(std::vector<DeviceProperties>* devices = nullptr);

  // Makes `item` the one that is measured. If its graph, init steps and queue runners equal those
  // of the previous item, the session is kept and only the main step changes. Otherwise a new
  // process runs the init steps, starts the queue runners, and makes the warm-up runs.
  Status Initialize(const ClusterItem& item);

  // Runs the main step, or `step`, with tracing. The cost graph has the nodes of this run, then
  // those of the queue runners, then those of the init steps, which keep their memory but not their
  // time. Once a queue runner has failed, Run returns that runner's error.
  Status Run(ClusterRun* run);
  Status Run(const ClusterStep& step, ClusterRun* run);

  // Runs the main step back to back, untraced. The outputs are the last run's.
  Status Time(const Repetition& repetition, ClusterRun* run);

  // The peak is the most bytes that tensors held at once. On the CPU every allocation of
  // TensorFlow's allocator is counted from now on, so enable it before Initialize to count the
  // variables. Feeds take no part, and all CPU devices share one count. For a GPU it is the most
  // that its allocator had in use after any traced op.
  void EnablePeakMemory(bool enabled);
  Status PeakMemory(std::map<std::string, int64_t>* bytes_by_device);
  // The peak falls to what is in use now.
  void ClearPeakMemory();

  // Suspends TensorFlow while `action` runs, so that its queue runners and input pipelines neither
  // get ahead nor disturb what is measured meanwhile. `action` must not use this cluster, nor
  // throw.
  void WhileFrozen(const std::function<void()>& action);

  // Stops the queue runners and TensorFlow, within close_timeout_seconds, and returns the runners'
  // errors. Another item may follow.
  Status Shutdown();

  // Empty before Provision or Initialize.
  [[nodiscard]] const std::string& tensorflow_version() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace tfreplay
