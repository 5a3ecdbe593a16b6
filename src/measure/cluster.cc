#include "tfreplay/cluster.h"

#include <algorithm>
#include "core/proto_fields.h"
#include "measure/coordinator.h"
#include "measure/cost_graph.h"
#include "measure/device_properties.h"
#include "measure/item_identity.h"
#include "measure/timed_calls.h"
#include "proto/run_metadata.pb.h"
#include "trace/memory_use.h"
#include "trace/trace_options.h"

namespace tfreplay {
namespace {

using MeterAction = MeterMemory::Action;

constexpr Seconds kStartLimit{120};

WorkerSession::Options WorkerOptionsFor(const ClusterOptions& options) {
  if (!(options.timeout_seconds > 0) || options.cpu_cores < 0 || options.gpus.value_or(0) < 0 ||
      options.warmup_runs < 0)
    throw Error("a cluster's timeout must be above 0, and its counts cannot be negative");
  Setup setup = options.setup;
  if (options.cpu_cores > 0) {
    for (const char* key : {"threads", "inter_threads"})
      setup.settings.emplace(key, std::to_string(options.cpu_cores));
  }
  if (options.gpus) setup.settings.emplace("gpus", std::to_string(*options.gpus));
  std::vector<fs::path> libraries = setup.libraries.value_or(options.load_libraries);
  return {std::move(setup), options.confine_to, std::move(libraries), kStartLimit};
}

RuntimeCall Traced(const ClusterStep& step, const std::vector<Device>& devices) {
  RuntimeCall call{.request = RequestFor(step)};
  call.request.run_options = WithTraceLevel("", LevelFor(devices));
  call.request.wants_metadata = true;
  return call;
}

template <typename Action>
Status Guarded(const Action& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    return {Code::kInvalidArgument, error.what()};
  }
}

}  // namespace

class Cluster::Impl {
 public:
  explicit Impl(ClusterOptions options) : options_(std::move(options)) {}

  std::vector<DeviceProperties> Provision() {
    if (!session_ || !session_->is_alive()) Restart();
    const auto threads = options_.setup.settings.find("threads");
    return DescribeDevices(devices_, threads != options_.setup.settings.end()
                                         ? std::stoi(threads->second)
                                         : options_.cpu_cores);
  }

  Status Initialize(const ClusterItem& item) {
    std::vector<ContentHash> identity = IdentityOf(item);
    const bool is_same =
        is_started() && is_warm_ && coordinator_->status().ok() && identity == identity_;
    item_ = item;
    identity_ = std::move(identity);
    return is_same ? Status{} : Start();
  }

  // The main step, unless another is given.
  Status Run(const ClusterStep* step, ClusterRun& run) {
    Status status = Prepare();
    if (status.ok())
      status = Call(Traced(step != nullptr ? *step : item_->main, devices_), timeout(), run);
    if (!status.ok()) return status;

    const std::vector<std::string> queue_traces = coordinator_->Traces();
    CostSources sources{{run.run_metadata}, {init_traces_.begin(), init_traces_.end()}};
    sources.timed.insert(sources.timed.end(), queue_traces.begin(), queue_traces.end());
    const std::string costs = MergedCostGraph(sources);
    run.run_metadata = WithoutField(run.run_metadata, tf::RunMetadata::kCostGraphFieldNumber);
    AppendBytesField(run.run_metadata, tf::RunMetadata::kCostGraphFieldNumber, costs);
    return status;
  }

  Status Time(const Repetition& repetition, ClusterRun& run) {
    constexpr int kMostThreads = 4096;
    if (repetition.runs < 1 || repetition.threads < 1 || repetition.threads > kMostThreads ||
        !(repetition.seconds.value_or(0) >= 0))
      throw Error("a repetition needs at least 1 run, 1 to 4096 threads, and no negative time");
    if (Status status = Prepare(); !status.ok()) return status;
    return Repeat(repetition, run);
  }

  void EnablePeakMemory(bool enabled) {
    meters_memory_ = enabled;
    if (!enabled) gpu_peaks_.clear();
    Meter(enabled ? MeterAction::kStart : MeterAction::kStop);
  }

  Status PeakMemory(std::map<std::string, int64_t>& peaks) {
    if (!meters_memory_ || !session_)
      return {Code::kFailedPrecondition, "call EnablePeakMemory and Initialize first"};
    const RuntimeReply reply =
        session_->Call({.request = {.kind = CallKind::kListDevices}}, timeout());
    if (!reply.response.status.ok()) return reply.response.status;
    if (reply.peak_bytes < 0)
      return {Code::kUnimplemented, "this build of TensorFlow hides its allocator"};
    for (const Device& device : devices_) {
      if (!device.type.starts_with("XLA_"))
        peaks[device.name] = device.type == "CPU" ? reply.peak_bytes : gpu_peaks_[device.name];
    }
    return {};
  }

  void ClearPeakMemory() {
    gpu_peaks_.clear();
    Meter(MeterAction::kClearPeak);
  }

  void Freeze(bool frozen) const {
    if (session_) session_->runtime().Freeze(frozen);
  }

  Status Shutdown() {
    Status status = coordinator_ ? coordinator_->Stop() : Status{};
    coordinator_.reset();
    session_.reset();
    item_.reset();
    return status;
  }

  [[nodiscard]] const std::string& version() const { return version_; }

 private:
  [[nodiscard]] Seconds timeout() const { return Seconds(options_.timeout_seconds); }
  [[nodiscard]] bool is_started() const { return coordinator_ && session_->is_alive(); }

  void Meter(MeterAction action) {
    if (session_) session_->runtime().Send(MeterMemory{action}, kStartLimit);
  }

  // Sets `devices_`. Throws Error if the options cannot be met.
  std::unique_ptr<WorkerSession> NewSession() {
    auto session = std::make_unique<WorkerSession>(WorkerOptionsFor(options_));
    const Request request{.kind = CallKind::kNewSession, .config = options_.config};
    Response response = session->Call({.request = request}, kStartLimit).response;
    if (!response.status.ok()) throw Error("cannot make a session: " + response.status.ToString());
    session->settings().CheckDevices(response.devices);
    devices_ = std::move(response.devices);
    return session;
  }

  void Restart() {
    if (session_) session_->runtime().KillAsHung();
    coordinator_.reset();
    session_.reset();
    session_ = NewSession();
    version_ = session_->runtime().info().version;
    has_graph_ = false;
    EnablePeakMemory(meters_memory_);
    ClearPeakMemory();
  }

  Status Prepare() {
    if (!item_)
      return {Code::kFailedPrecondition, "the cluster has no item; call Initialize first"};
    return is_started() ? Status{} : Start();
  }

  Status Start() {
    if (!session_ || !session_->is_alive() || has_graph_) Restart();
    has_graph_ = true;
    const Seconds init_limit = timeout() + Seconds(std::max(0.0, item_->expected_init_seconds));
    ClusterRun run;
    Status status =
        Call({.request = {.kind = CallKind::kCreate, .graph = item_->graph}}, init_limit, run);
    init_traces_.clear();
    for (const ClusterStep& step : item_->init) {
      if (status.ok()) status = Call(Traced(step, devices_), init_limit, run);
      if (status.ok()) init_traces_.push_back(std::move(run.run_metadata));
    }
    if (!status.ok()) return status;
    coordinator_.emplace(*session_, item_->queue_runners, Seconds(options_.close_timeout_seconds));
    const bool has_main = !item_->main.fetches.empty() || !item_->main.targets.empty();
    for (int i = 0; i < options_.warmup_runs && has_main && status.ok(); ++i)
      status = Repeat({}, run);
    is_warm_ = status.ok();
    return status;
  }

  Status Repeat(const Repetition& repetition, ClusterRun& run) {
    RuntimeCall call{.request = RequestFor(item_->main), .burst = BurstFor(repetition)};
    call.burst->keeps_outputs = true;
    // One thread then serves all runs, and keeps its caches.
    call.in_order = item_->queue_runners.empty();
    return Call(std::move(call), LimitFor(repetition, timeout()), run);
  }

  Status Call(RuntimeCall call, Seconds limit, ClusterRun& run) {
    RuntimeReply reply = session_->Call(std::move(call), limit);
    // A queue runner's error is reported first, since it explains any error that the run then got.
    if (Status failure = coordinator_ ? coordinator_->status() : Status{}; !failure.ok())
      return failure;
    if (!reply.response.status.ok()) return reply.response.status;
    run = RunOf(std::move(reply));
    if (meters_memory_ && devices_.size() > 1) {
      for (const auto& [device, bytes] :
           GpuPeaks(StepTrace::Parse(run.run_metadata, StepTrace::Keep::kDetails)))
        gpu_peaks_[device] = std::max(gpu_peaks_[device], bytes);
    }
    return {};
  }

  const ClusterOptions options_;
  std::string version_;
  bool meters_memory_ = false;
  std::optional<ClusterItem> item_;
  std::vector<ContentHash> identity_;

  std::unique_ptr<WorkerSession> session_;
  std::vector<Device> devices_;
  bool has_graph_ = false;
  bool is_warm_ = false;
  std::vector<std::string> init_traces_;
  std::map<std::string, int64_t> gpu_peaks_;
  std::optional<Coordinator> coordinator_;  // Set once the init steps have run.
};

namespace {

// Gives `out` what `fill` made, or nothing if it failed. `out` may be null.
template <typename Value, typename Fill>
Status Deliver(Value* out, const Fill& fill) {
  Value value;
  Status status = Guarded([&] { return fill(value); });
  if (out != nullptr) *out = status.ok() ? std::move(value) : Value{};
  return status;
}

}  // namespace

Cluster::Cluster(ClusterOptions options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Cluster::~Cluster() { Shutdown(); }

Status Cluster::Provision(std::vector<DeviceProperties>* devices) {
  return Deliver(devices, [&](auto& found) {
    found = impl_->Provision();
    return Status{};
  });
}

Status Cluster::Initialize(const ClusterItem& item) {
  return Guarded([&] { return impl_->Initialize(item); });
}

Status Cluster::Run(ClusterRun* run) {
  return Deliver(run, [&](auto& made) { return impl_->Run(nullptr, made); });
}

Status Cluster::Run(const ClusterStep& step, ClusterRun* run) {
  return Deliver(run, [&](auto& made) { return impl_->Run(&step, made); });
}

Status Cluster::Time(const Repetition& repetition, ClusterRun* run) {
  return Deliver(run, [&](auto& made) { return impl_->Time(repetition, made); });
}

Status Cluster::PeakMemory(std::map<std::string, int64_t>* bytes_by_device) {
  return Deliver(bytes_by_device, [&](auto& peaks) { return impl_->PeakMemory(peaks); });
}

void Cluster::EnablePeakMemory(bool enabled) { impl_->EnablePeakMemory(enabled); }
void Cluster::ClearPeakMemory() { impl_->ClearPeakMemory(); }
void Cluster::WhileFrozen(const std::function<void()>& action) {
  impl_->Freeze(true);
  action();
  impl_->Freeze(false);
}

Status Cluster::Shutdown() { return impl_->Shutdown(); }
const std::string& Cluster::tensorflow_version() const { return impl_->version(); }

}  // namespace tfreplay
