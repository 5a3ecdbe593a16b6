#include "calls/summary.h"

#include <algorithm>
#include <array>
#include <set>

#include "calls/call_range.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

uint64_t ByteCount(const std::vector<Tensor>& tensors) {
  uint64_t total = 0;
  for (const Tensor& tensor : tensors) total += tensor.bytes().size();
  return total;
}

// How much a sight of this kind gives away.
int Disclosure(FileSeen::Kind kind) {
  using enum FileSeen::Kind;
  constexpr std::array kOrder = {kAbsent, kFolder, kUnread, kHashed, kListed, kBundled};
  return static_cast<int>(std::ranges::find(kOrder, kind) - kOrder.begin());
}

class Summariser {
 public:
  void AddOther(const Event& event) {
    if (const auto* process = std::get_if<ProcessBegin>(&event))
      summary_.processes.push_back(*process);
    if (const auto* end = std::get_if<ProgramEnd>(&event)) summary_.program_end = *end;
    if (const auto* end = std::get_if<ProcessEnd>(&event))
      summary_.stateless_ops += end->stateless_ops;
    if (const auto* library = std::get_if<LibraryLoaded>(&event))
      summary_.libraries.insert(library->path);
    summary_.leaves_out_calls |= std::holds_alternative<CallsLeftOut>(event);
    if (const auto* taken = std::get_if<ValueTaken>(&event)) {
      Summary::Data& data = summary_.outside_values[taken->value.kind];
      ++data.count;
      data.bytes += ByteCount(taken->value.inputs) + ByteCount(taken->value.outputs) +
                    taken->value.draws.size();
    }
    if (const auto* snapshot = std::get_if<Snapshot>(&event)) {
      summary_.variables.count += snapshot->entries.size();
      for (const auto& entry : snapshot->entries)
        summary_.variables.bytes += ByteCount(entry.values);
    }
    if (const auto* file = std::get_if<FileSeen>(&event)) {
      FileSeen& known = summary_.files[file->path];
      if (Disclosure(file->kind) >= Disclosure(known.kind)) known = *file;
    }
    const auto loss = DescribeLoss(event);
    if (loss && losses_.insert(*loss).second) summary_.losses.push_back(*loss);
  }

  void FollowSession(const WholeCall& call, int64_t added_nodes) {
    const Request& request = call.begin.request;
    if (MakesSession(request.kind) && !call.failed()) {
      sessions_[call.begin.id] = {
          .id = call.begin.id,
          .target = request.target,
          .config = request.config,
          .devices = call.end ? call.end->response.devices : std::vector<Device>{},
          .is_eager = request.kind == CallKind::kNewContext};
    }
    const auto found = sessions_.find(request.session);
    if (found == sessions_.end()) return;
    Summary::Session& session = found->second;
    session.nodes += added_nodes;
    session.functions += request.kind == CallKind::kAddFunction ? 1 : 0;
    if (session.has_run && added_nodes > 0 && !session.is_eager) {
      ++session.late_extensions;
      session.late_nodes += added_nodes;
    }
    session.has_run |= RunsGraph(request.kind);
  }

  void Count(const WholeCall& call) {
    const CallBegin& begin = call.begin;
    const int64_t end_ns = call.end ? call.end->time_ns : begin.time_ns;
    summary_.first_ns =
        summary_.calls++ == 0 ? begin.time_ns : std::min(summary_.first_ns, begin.time_ns);
    summary_.last_ns = std::max(summary_.last_ns, end_ns);
    ++summary_.calls_by_kind[begin.request.kind];
    summary_.failed += call.failed() ? 1 : 0;
    summary_.fed_bytes += ByteCount(begin.request.feeds);
    if (call.end) summary_.fetched_bytes += ByteCount(call.end->response.outputs);
    if (!call.end) summary_.unfinished.push_back(begin.id);
    callers_.insert(begin.process);
    threads_.emplace(begin.process, begin.thread);
    if (!RunsGraph(begin.request.kind)) return;

    const auto [entry, is_new] = places_.try_emplace(call.signature, summary_.signatures.size());
    if (is_new) summary_.signatures.push_back({begin.request.kind, *call.signature});
    Summary::SignatureUse& use = summary_.signatures[entry->second];
    ++use.calls;
    use.failed += call.failed() ? 1 : 0;
    use.total_ns += end_ns - begin.time_ns;
  }

  Summary Finish() {
    std::erase_if(summary_.processes,
                  [&](const auto& process) { return !callers_.contains(process.process); });
    summary_.threads = threads_.size();
    for (auto& [id, session] : sessions_) summary_.sessions.push_back(std::move(session));
    std::ranges::stable_sort(summary_.signatures, std::greater(), &Summary::SignatureUse::total_ns);
    return std::move(summary_);
  }

 private:
  Summary summary_;
  std::set<std::string> losses_;
  std::set<ProcessId> callers_;
  std::set<std::pair<ProcessId, int64_t>> threads_;
  std::map<CallId, Summary::Session> sessions_;
  std::map<const Signature*, size_t> places_;
};

}  // namespace

int64_t AddedNodes(const WholeCall& call) {
  const Request& request = call.begin.request;
  tf::GraphDef graph;
  if (request.graph.empty() || request.kind == CallKind::kExecute || call.failed() ||
      !graph.ParseFromString(request.graph))
    return 0;
  int64_t nodes = graph.node_size();
  for (const auto& function : graph.library().function())
    nodes += request.kind == CallKind::kAddFunction ? function.node_def_size() : 0;
  return nodes;
}

Summary Summarise(Recording& source, const CallRange& range,
                  const std::function<void(const WholeCall&, int64_t)>& visit) {
  Summariser summariser;
  uint64_t last_call = 0;
  const auto add_call = [&](const WholeCall& call) {
    last_call = std::max(last_call, Number(call.begin.id));
    const int64_t added_nodes = AddedNodes(call);
    summariser.FollowSession(call, added_nodes);
    if (!range.Contains(call.begin.id)) return;
    summariser.Count(call);
    visit(call, added_nodes);
  };
  ForEachCall(source, TensorValues::kRead, add_call,
              [&](const Event& event) { summariser.AddOther(event); });
  CheckRange(range, last_call);
  Summary summary = summariser.Finish();
  summary.kind = source.kind();
  return summary;
}

}  // namespace tfreplay
