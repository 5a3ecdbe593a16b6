#include "hook/call_traces.h"

#include <mutex>
#include <unordered_map>
#include "abi/kernel_timer.h"
#include "core/epoch.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/host.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"

namespace tfreplay::hook {

struct Messages {
  abi::Message options;
  abi::Message metadata;
};

namespace {

constexpr uint32_t kTraceLevel = 1, kReportsAllocations = 7, kStepStats = 1, kCostGraph = 2;
// A full trace takes the process's one profiler, and fails any other run that wants it meanwhile.
constexpr uint64_t kSoftwareTrace = 1;

class Observer final : public abi::KernelObserver {
 public:
  [[nodiscard]] bool is_active() const noexcept override {
    return PerProcess<abi::KernelTimer>().is_open();
  }
  void Ran(const std::shared_ptr<const abi::KernelNode>& node, const abi::KernelContext& context,
           int64_t start_ns) noexcept override {
    const int64_t end_ns = EpochNs();
    Guarded([&] {
      PerProcess<abi::KernelTimer>().Add(CallOf(context),
                                         {node, start_ns, end_ns, context.OutputTypes()});
    });
  }
};

Messages* NewMessages(const abi::Library& library, const std::string& options) {
  return new Messages{{library, "RunOptions", options}, {library, "RunMetadata", ""}};
}

struct Counts {
  std::mutex mutex;
  std::unordered_map<size_t, uint64_t> by_signature;
};

// Calls are counted by signature. With one count for all, a loop of several calls could fall in
// step with the interval, and some of them would never be traced.
uint64_t CountCall(const void* session, const std::string& handle, const Request& request) {
  constexpr size_t kMostSignatures = 100'000;
  std::string signature = std::to_string(reinterpret_cast<uintptr_t>(session)) + " " + handle;
  for (const auto* names : {&request.fetch_names, &request.targets}) {
    for (const std::string& name : *names) signature += " " + name;
  }
  Counts& counts = PerProcess<Counts>();
  const std::lock_guard lock(counts.mutex);
  if (counts.by_signature.size() >= kMostSignatures) counts.by_signature.clear();
  return counts.by_signature[std::hash<std::string>()(signature)]++;
}

}  // namespace

void PrepareTracing() {
  static constinit Observer observer;
  abi::ObserveKernels(observer);
}

Tracing ChooseTracing(const void* session, const std::string& handle, const Request& request) {
  const uint64_t every = Orders().options.trace_every;
  if (every == 0 || !RunsGraph(request.kind) || CountCall(session, handle, request) % every != 0)
    return Tracing::kNone;
  return request.kind == CallKind::kRun ? Tracing::kByOptions : Tracing::kByKernels;
}

void StartTimingKernels(uint64_t sequence) { PerProcess<abi::KernelTimer>().Open(sequence); }

void SendKernelTimes(uint64_t sequence) noexcept {
  Guarded([&] {
    Send(ipc::Traced{sequence, Bytes::Own(PerProcess<abi::KernelTimer>().Close(sequence))});
  });
}

TracedRun BeginTracedRun(const void* options, void* metadata) noexcept {
  TracedRun run{options, metadata};
  Guarded([&] {
    const Host& host = *FindHost();
    std::string merged = options != nullptr ? host.run_options.Serialise(options) : "";
    if (metadata != nullptr && IntegerField(merged, kTraceLevel) != 0) return;
    AppendIntegerField(merged, kTraceLevel, kSoftwareTrace);
    Messages* own = NewMessages(host.api.library, merged);
    run = {own->options.get(), own->metadata.get(), own};
  });
  return run;
}

void EndTracedRun(uint64_t sequence, const TracedRun& run, void* metadata) noexcept {
  Guarded([&] {
    const Host& host = *FindHost();
    const std::string traced =
        run.metadata != nullptr ? host.run_metadata.Serialise(run.metadata) : "";
    if (run.own != nullptr && metadata != nullptr) {
      // If the program asked for a cost model or a report on allocations, it would have got
      // step_stats without us too.
      const bool has_stats =
          !BytesField(traced, kCostGraph).empty() ||
          IntegerField(host.run_options.Serialise(run.options), kReportsAllocations) != 0;
      const std::string asked = has_stats ? traced : WithoutField(traced, kStepStats);
      if (!asked.empty())
        abi::ParseInto(host.api.library, metadata, host.run_metadata.Serialise(metadata) + asked);
    }
    Send(ipc::Traced{sequence, {traced}});
  });
  delete run.own;
}

}  // namespace tfreplay::hook
