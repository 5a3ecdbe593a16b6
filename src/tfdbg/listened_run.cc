#include "tfdbg/listened_run.h"

#include <fmt/core.h>
#include <utility>
#include "tensor/tensor_proto.h"
#include "tfdbg/dump_names.h"

namespace tfreplay {
namespace {

void AddChange(const WatchKey& key, GateState state, tf::EventReply& reply) {
  auto& change = *reply.add_debug_op_state_changes();
  change.set_state(static_cast<int32_t>(state));
  change.set_node_name(key.node);
  change.set_output_slot(key.slot);
  change.set_debug_op(key.debug_op);
}

// A debug node is named "__dbg_NODE:SLOT_INDEX_OP".
std::vector<WatchKey> WatchesIn(const tf::GraphDef& graph) {
  std::vector<WatchKey> keys;
  for (const tf::NodeDef& node : graph.node()) {
    const std::string& name = node.name();
    const size_t colon = name.rfind(':');
    if (!name.starts_with(kDebugNodePrefix) || colon == std::string::npos) continue;
    const std::vector<std::string> parts = Split(name.substr(colon + 1), '_');
    if (const auto slot = parts.size() == 3 ? ParseNumber<int32_t>(parts[0]) : std::nullopt)
      keys.push_back(
          {name.substr(kDebugNodePrefix.size(), colon - kDebugNodePrefix.size()), *slot, parts[2]});
  }
  return keys;
}

}  // namespace

std::optional<tf::EventReply> ListenedRun::Take(tf::Event& event, ScatteredBytes content) {
  std::optional<tf::EventReply> reply;
  subject_ = "an event";
  try {
    if (event.summary().value_size() > 0) {
      TakeTensor(event, std::move(content), reply);
    } else if (event.has_graph_def()) {
      TakeGraph(event, reply);
    } else if (event.has_log_message()) {
      TakeCoreMetadata(event, reply);
    } else {
      throw Error("it is malformed, or holds no tensor, graph or core metadata");
    }
  } catch (const std::exception& error) {
    state_.problems.Add(
        fmt::format("run {}: {}: {}", number_, Abridged(subject_, 200), error.what()));
  }
  if (reply) AddGateChanges(*reply);
  return reply;
}

void ListenedRun::TakeCoreMetadata(const tf::Event& event, std::optional<tf::EventReply>& reply) {
  reply.emplace();
  metadata_ = ParseCoreMetadata(event.log_message().message());
}

void ListenedRun::TakeGraph(const tf::Event& event, std::optional<tf::EventReply>& reply) {
  subject_ = "a graph";
  reply.emplace();
  std::string_view bytes = event.graph_def();
  const auto [identity, place] = PlaceOfGraphChunk(bytes);
  if (place.index + 1 < place.count) reply.reset();
  const auto whole = chunks_.AddGraphChunk("the graph " + identity, place, bytes);
  if (!whole) return;
  tf::GraphDef graph;
  if (!graph.ParseFromString(*whole)) throw Error("it is not a valid GraphDef");
  state_.gates.Learn(WatchesIn(graph));
  if (state_.forward != nullptr) waiting_graphs_[place.device] = *whole;
}

void ListenedRun::TakeTensor(tf::Event& event, ScatteredBytes content,
                             std::optional<tf::EventReply>& reply) {
  tf::Summary::Value& value = *event.mutable_summary()->mutable_value(0);
  subject_ = value.node_name();
  DebugTensor tensor{.key = ParseWatchKey(value.node_name()), .time_us = TimeOf(event)};
  if (const auto told = told_.find(tensor.key);
      told != told_.end() && told->second == GateState::kReadWrite)
    reply.emplace();
  const std::string& json = value.metadata().plugin_data().content();
  if (!last_place_ || last_place_->first != json) last_place_ = {json, PlaceOfTensorChunk(value)};
  const ChunkPlace& place = last_place_->second;
  if (place.index + 1 < place.count) reply.reset();
  if (!value.has_tensor() || value.node_name().empty())
    throw Error("it lacks its tensor or its watch key");

  const std::string identity = place.count == 1 ? ""
                                                : fmt::format("{} on {} at {}", value.node_name(),
                                                              place.device, tensor.time_us);
  auto whole = chunks_.AddTensorChunk(identity, place, *value.mutable_tensor(), std::move(content));
  if (!whole) return;
  tensor.value = std::move(*whole);
  tensor.device = place.device;
  ++tensors_;
  std::optional<Tensor> replacement;
  if (DebugRun* run = Forwarded()) state_.problems.Add(run->Publish(tensor, &replacement));
  if (auto own = state_.client.Received(number_, tensor, reply.has_value()))
    replacement = std::move(own);
  if (reply && replacement) FillProto(*replacement, *reply->mutable_tensor());
}

// A client keeps its gates from run to run, and may be a new one, so each run is told all of them.
void ListenedRun::AddGateChanges(tf::EventReply& reply) {
  if (const uint64_t version = state_.gates.version();
      std::exchange(told_version_, version) == version)
    return;
  for (const auto& [key, state] : state_.gates.Wanted()) {
    GateState& told = told_[key];
    // A breakpoint lasts for the whole run, since another of the client's threads may be waiting at
    // it already.
    if (told == state || told == GateState::kReadWrite) continue;
    told = state;
    if (state != GateState::kDisabled) state_.gates.NoteOpened(key);
    if (state_.gates.WasOpened(key)) AddChange(key, state, reply);
  }
}

tf::EventReply ListenedRun::LastReply() const {
  tf::EventReply reply;
  for (const auto& [key, told] : told_) {
    if (told == GateState::kReadWrite) AddChange(key, GateState::kReadOnly, reply);
  }
  return reply;
}

DebugRun* ListenedRun::Forwarded() {
  if (!forwarded_ && state_.forward != nullptr)
    state_.problems.Add(state_.forward->BeginRun(metadata_, &forwarded_, number_));
  for (const auto& [device, graph] : std::exchange(waiting_graphs_, {}))
    state_.problems.Add(forwarded_->PublishGraph(device, graph));
  return forwarded_.get();
}

void ListenedRun::End(Ending ending) {
  if (ending == Ending::kBrokenOff)
    state_.problems.Add(
        fmt::format("run {}: its stream broke off; the tensors that arrived complete are kept ({})",
                    number_, Count(tensors_, "tensor")));
  for (const std::string& loss : chunks_.Unfinished())
    state_.problems.Add(fmt::format("run {}: {}", number_, loss));
  if (forwarded_ || !waiting_graphs_.empty()) state_.problems.Add(Forwarded()->Close());
  state_.client.Ended(number_, tensors_);
}

}  // namespace tfreplay
