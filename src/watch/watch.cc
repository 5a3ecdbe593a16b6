#include "watch/watch.h"

#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include "calls/call_range.h"
#include "calls/session_model.h"
#include "calls/whole_calls.h"
#include "proto/graph.pb.h"
#include "replay/probe.h"
#include "tfdbg/destination.h"
#include "watch/tap_reader.h"

namespace tfreplay {
namespace {

using SignatureTable = std::map<std::pair<CallId, Signature>, WatchedSignature>;

struct NoUrlLeft {};

class Probe final : public ReplayProbe {
 public:
  Probe(WatchState& state, const CallRange& range, SignatureTable& signatures)
      : state_(state), range_(range), signatures_(signatures) {}

  void Starting(Launch& launch) override {
    newest_ = readers_.emplace_back(std::make_unique<TapReader>(state_)).get();
    launch.taps = newest_;
  }

  void Started(const Runtime& runtime) override { by_runtime_[&runtime] = newest_; }

  void Sending(const RunningCall& call, RuntimeCall& command) override {
    if (const std::lock_guard lock(state_.mutex); state_.has_no_url_left) throw NoUrlLeft{};
    command.is_watched = IsWatched(call);
    if (!command.is_watched) return;
    const Signature& names = *call.signature;
    WatchedSignature& signature = signatures_[{call.session_id, names}];
    if (!signature.origins) signature.origins.emplace(OriginsOf(call, command.request));
    ReaderOf(call).Expect(call.ticket,
                          {.session_run_index = static_cast<int64_t>(Number(call.id)),
                           .input_names = names.feeds,
                           .output_names = names.fetches,
                           .target_nodes = names.targets},
                          signature);
  }

  void Answered(const RunningCall& call, const RuntimeReply& reply) override {
    if (IsWatched(call)) ReaderOf(call).Await(call.ticket);
    if (const Status& status = reply.response.status; IsWatched(call) && !status.ok()) {
      const std::lock_guard lock(state_.mutex);
      if (state_.result.failed_calls++ == 0)
        state_.result.first_failure =
            fmt::format("call {}: {}", Number(call.id), Abridged(status.ToString(), 200));
    }
    if (!call.recorded || call.recorded->response.known != Known::kNothing) return;
    const std::lock_guard lock(state_.mutex);
    WatchResult& result = state_.result;
    if (result.model_status.ok()) result.model_status = reply.response.status;
    for (size_t i = 0; i < reply.response.outputs.size(); ++i)
      result.model_outputs.emplace_back(NameAt(call.signature->fetches, i),
                                        reply.response.outputs[i]);
  }

 private:
  [[nodiscard]] bool IsWatched(const RunningCall& call) const {
    return RunsGraph(call.kind) && !call.is_ours() && range_.Contains(call.id);
  }
  TapReader& ReaderOf(const RunningCall& call) {
    return *by_runtime_.at(call.process->runtime.get());
  }

  static Origins OriginsOf(const RunningCall& call, const Request& request) {
    const Graph& graph = call.session->model().graph();
    std::vector<const tf::NodeDef*> nodes;
    if (RunsEagerly(call.kind)) {
      const tf::GraphDef ops = OpsOf(request);
      for (const tf::NodeDef& op : ops.node()) {
        if (op.op() != "Placeholder") nodes.push_back(&op);
      }
      return {graph, nodes};
    }
    for (const Subgraph::Node& node : Prune(graph, *call.signature).nodes)
      nodes.push_back(node.definition);
    return {graph, nodes};
  }

  WatchState& state_;
  const CallRange range_;
  SignatureTable& signatures_;
  std::vector<std::unique_ptr<TapReader>> readers_;
  TapReader* newest_ = nullptr;
  std::map<const Runtime*, TapReader*> by_runtime_;
};

struct Extent {
  CallRange range;
  uint64_t calls = 0;
  uint64_t last_new_signature = 0;
};

Extent ExtentOf(Recording& source, const WatchOptions& options) {
  const CallRange& range = options.replay.calls;
  Extent extent{range};
  uint64_t last_call = 0;
  std::set<std::pair<CallId, const Signature*>> seen;
  ForEachCall(
      source, TensorValues::kSkip,
      [&](const WholeCall& call) {
        last_call = std::max(last_call, Number(call.begin.id));
        if (!RunsGraph(call.begin.request.kind) || !range.Contains(call.begin.id)) return;
        ++extent.calls;
        if (seen.emplace(call.begin.request.session, call.signature).second)
          extent.last_new_signature = std::max(extent.last_new_signature, Number(call.begin.id));
      },
      [&](const Event& event) {
        if (std::holds_alternative<Damage>(event) && options.warn)
          options.warn(DescribeLoss(event).value_or(""));
      });
  CheckRange(range, last_call);
  if (extent.calls == 0)
    throw Error("there is nothing to watch: none of these calls runs ops; widen --calls");
  return source.kind() == SourceKind::kModel && range == CallRange{}
             ? Extent{{last_call, last_call}, 1, last_call}
             : extent;
}

// Nothing if it was given up.
std::optional<ReplayResult> RunPass(Recording& source, const ReplayOptions& options,
                                    WatchState& state, SignatureTable& signatures) {
  try {
    Probe probe(state, options.calls, signatures);
    return Replay(source, options, probe);
  } catch (const NoUrlLeft&) {
    return std::nullopt;
  }
}

std::vector<WrittenNode> IdleNodes(const SignatureTable& signatures) {
  std::vector<WrittenNode> idle;
  for (const auto& [key, signature] : signatures) {
    if (signature.origins)
      std::ranges::move(signature.origins->Unexplained(), std::back_inserter(idle));
  }
  return idle;
}

// A server expects a run's graph before its tensors, and the graph is known only once it has run.
void FindGraphs(Recording& source, const Extent& extent, const WatchState& real,
                SignatureTable& signatures) {
  WatchState state{real.options, real.selection, real.problems, nullptr, real.debug_nodes, true};
  ReplayOptions options = real.options.replay;
  options.calls = {extent.range.first, extent.last_new_signature};
  RunPass(source, options, state, signatures);
  for (auto& [key, signature] : signatures) {
    signature.origins.reset();
    signature.runs = 0;
  }
}

}  // namespace

WatchResult Watch(Recording& source, const WatchOptions& options) {
  Problems problems(options.warn);
  WatchState state{options, {options.nodes, options.ops}, problems};
  const Extent extent = ExtentOf(source, options);
  ReplayOptions replay = options.replay;
  replay.calls = extent.range;

  PublisherOptions publishing = options.publishing;
  publishing.single_run = extent.calls == 1;
  const auto publisher = PublisherFor(publishing);
  state.publisher = publisher.get();
  SignatureTable signatures;
  if (std::ranges::any_of(publishing.urls, IsGrpcUrl)) {
    state.debug_nodes = publishing.gated ? DebugNodes::kGated : DebugNodes::kOpen;
    FindGraphs(source, extent, state, signatures);
    // A call may stand at a breakpoint for any time.
    replay.timeout_seconds = replay.timeout_seconds.value_or(kForever.count());
  }

  WatchResult& result = state.result;
  result.replay = RunPass(source, replay, state, signatures);
  if (publisher) {
    problems.Add(publisher->Close());
    result.disk_bytes = publisher->disk_bytes();
  }
  // A call that failed may not have come to the nodes that were asked for.
  if (result.replay && result.replay->verdict <= Verdict::kDiverged &&
      !result.replay->stopped_at_damage && result.model_status.ok() && result.calls > 0)
    state.selection.CheckPatterns(IdleNodes(signatures));
  if (result.replay && source.kind() == SourceKind::kModel &&
      result.replay->verdict <= Verdict::kUnverifiable &&
      (result.calls > 0 || !result.model_status.ok()))
    result.replay.reset();
  result.stand_ins = state.selection.stand_ins();
  result.problems = problems.All();
  return std::move(result);
}

}  // namespace tfreplay
