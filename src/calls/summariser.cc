#include "calls/summariser.h"

#include <algorithm>
#include <array>
#include "calls/held_invocations.h"

#include "core/byte_count.h"
#include "core/proto_fields.h"

namespace tfreplay {
namespace {

// Ranks the kinds by how much of the file they reveal.
int Disclosure(FileSeen::Kind kind) {
  using enum FileSeen::Kind;
  constexpr std::array kOrder = {kAbsent, kFolder, kUnread, kHashed, kListed, kBundled};
  return static_cast<int>(std::ranges::find(kOrder, kind) - kOrder.begin());
}

// Times come from the file, so a signed sum could overflow.
int64_t WrappingSum(int64_t total, int64_t from, int64_t to) {
  return static_cast<int64_t>(static_cast<uint64_t>(total) + to - from);
}

}  // namespace

int64_t NodesIn(const Request& request) {
  constexpr uint32_t kNode = 1, kLibrary = 2, kFunction = 1, kFunctionNode = 3;
  if (request.graph.empty() || RunsEagerly(request.kind)) return 0;
  int64_t nodes = std::ssize(RepeatedField(request.graph, kNode));
  if (request.kind != CallKind::kAddFunction) return nodes;
  for (const auto library : RepeatedField(request.graph, kLibrary)) {
    for (const auto function : RepeatedField(library, kFunction))
      nodes += std::ssize(RepeatedField(function, kFunctionNode));
  }
  return nodes;
}

void Summariser::Add(const Event& event) {
  if (const auto* begin = std::get_if<CallBegin>(&event)) return Begin(*begin);
  const auto* end = std::get_if<CallEnd>(&event);
  if (end == nullptr) return AddOther(event);
  growth_.End(*end);
  if (const auto entry = open_.extract(end->id)) End(end->id, entry.mapped(), end);
}

void Summariser::AddOther(const Event& event) {
  if (const auto* process = std::get_if<ProcessBegin>(&event))
    summary_.processes.push_back(*process);
  if (const auto* end = std::get_if<ProgramEnd>(&event)) summary_.program_end = *end;
  if (const auto* end = std::get_if<ProcessEnd>(&event))
    summary_.stateless_ops += end->stateless_ops;
  summary_.sample.Note(event);
  if (const auto* library = std::get_if<LibraryLoaded>(&event))
    summary_.libraries.insert(library->path);
  summary_.leaves_out_calls |= std::holds_alternative<CallsLeftOut>(event);
  if (const auto* taken = std::get_if<ValueTaken>(&event)) {
    Summary::Data& data = summary_.outside_values[taken->value.kind];
    ++data.count;
    data.bytes += ByteCount(taken->value.inputs) + ByteCount(taken->value.outputs) +
                  taken->value.draws.size();
  }
  if (const auto* invocation = std::get_if<DatasetInvocation>(&event)) {
    Summary::Data& data = summary_.outside_values[OutsideKind::kInvocation];
    ++data.count;
    data.bytes += BytesOfTensors(*invocation);
  }
  if (const auto* snapshot = std::get_if<Snapshot>(&event)) {
    summary_.variables.count += snapshot->entries.size();
    for (const auto& entry : snapshot->entries) summary_.variables.bytes += ByteCount(entry.values);
  }
  if (const auto* file = std::get_if<FileSeen>(&event)) {
    FileSeen& known = summary_.files[file->path];
    if (Disclosure(file->kind) >= Disclosure(known.kind)) known = *file;
  }
  const auto loss = DescribeLoss(event);
  if (loss && losses_.insert(*loss).second) summary_.losses.push_back(*loss);
}

void Summariser::Begin(const CallBegin& begin) {
  const Request& request = begin.request;
  open_[begin.id] = {request.kind, request.session, &signatures_.Of(begin), begin.time_ns,
                     NodesIn(request)};
  growth_.Begin(begin);
  summary_.last_call = std::max(summary_.last_call, Number(begin.id));
  if (MakesSession(request.kind)) {
    sessions_[begin.id] = {.id = begin.id,
                           .target = request.target,
                           .config = request.config,
                           .is_eager = request.kind == CallKind::kNewContext};
  }
  if (!range_.Contains(begin.id)) return;
  summary_.first_ns =
      summary_.calls++ == 0 ? begin.time_ns : std::min(summary_.first_ns, begin.time_ns);
  ++summary_.calls_by_kind[request.kind];
  summary_.fed_bytes += ByteCount(request.feeds);
  callers_.insert(begin.process);
  threads_.insert({begin.process, begin.thread});
}

void Summariser::FollowSession(CallId id, const OpenCall& call, const CallEnd* end) {
  const bool failed = end != nullptr && !end->response.status.ok();
  if (MakesSession(call.kind) && failed) sessions_.erase(id);
  if (MakesSession(call.kind) && !failed && end != nullptr)
    sessions_[id].devices = end->response.devices;
  const auto found = sessions_.find(call.session);
  if (found == sessions_.end()) return;
  Summary::Session& session = found->second;
  const int64_t added_nodes = failed ? 0 : call.nodes;
  session.nodes += added_nodes;
  session.functions += call.kind == CallKind::kAddFunction ? 1 : 0;
  if (session.has_run && added_nodes > 0 && !session.is_eager) {
    ++session.late_extensions;
    session.late_nodes += added_nodes;
  }
  session.has_run |= RunsGraph(call.kind);
}

void Summariser::End(CallId id, const OpenCall& call, const CallEnd* end) {
  FollowSession(id, call, end);
  if (!range_.Contains(id)) return;
  const int64_t end_ns = end != nullptr ? end->time_ns : call.begin_ns;
  const int failed = end != nullptr && !end->response.status.ok() ? 1 : 0;
  summary_.last_ns = std::max(summary_.last_ns, end_ns);
  summary_.failed += failed;
  if (end != nullptr) summary_.fetched_bytes += ByteCount(end->response.outputs);
  if (end == nullptr) summary_.unfinished.push_back(id);
  if (!RunsGraph(call.kind)) return;

  const auto [entry, is_new] = places_.try_emplace(call.signature, summary_.signatures.size());
  if (is_new) summary_.signatures.push_back({call.kind, *call.signature});
  Summary::SignatureUse& use = summary_.signatures[entry->second];
  ++use.calls;
  use.failed += failed;
  use.total_ns = WrappingSum(use.total_ns, call.begin_ns, end_ns);
}

Summary Summariser::Finish() {
  for (const auto& [id, call] : open_) End(id, call, nullptr);
  std::erase_if(summary_.processes,
                [&](const auto& process) { return !callers_.contains(process.process); });
  summary_.threads = threads_.size();
  summary_.growth = growth_.Result();
  for (auto& [id, session] : sessions_) summary_.sessions.push_back(std::move(session));
  std::ranges::stable_sort(summary_.signatures, std::greater(), &Summary::SignatureUse::total_ns);
  return std::move(summary_);
}

}  // namespace tfreplay
