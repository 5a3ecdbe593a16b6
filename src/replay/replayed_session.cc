#include "replay/replayed_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/data_service.h"
#include "proto/graph.pb.h"
#include "replay/racing_fetches.h"

namespace tfreplay {
namespace {

using Kind = Influence::Kind;

}  // namespace

ReplayedSession::ReplayedSession(Context context, const Request& maker)
    : context_(std::move(context)),
      is_eager_(maker.kind == CallKind::kNewContext),
      was_remote_(!maker.target.empty()),
      porter_(context_.available.PorterFrom(context_.recorded_ops, context_.supplied.values
                                                                       ? Porter::Python::kSupplied
                                                                       : Porter::Python::kLacking)),
      model_(context_.available.ops) {}

void ReplayedSession::SetDevices(const std::vector<Device>& recorded,
                                 const std::vector<Device>& here) {
  knows_devices_ = !recorded.empty();
  devices_ = DeviceMap(recorded, here);
  if (is_eager_) devices_.AssumeRemoteJobs();
}

std::set<std::string> ReplayedSession::MoveDevices(tf::GraphDef& graph) {
  std::set<std::string> moved = devices_.Apply(graph);
  names_remote_jobs_ |= std::ranges::any_of(moved, NamesRemoteJob);
  context_.supplied.has_other_devices |= !moved.empty();
  return moved;
}

// Without peers, the members of a collective's group are this process's own threads or nodes.
const Influence* ReplayedSession::OpThatNeedsNetwork(const Effects& effects) const {
  const bool is_in_cluster = has_peers || names_remote_jobs_ || was_remote_;
  const auto found = std::ranges::find_if(effects.influences, [&](const Influence& one) {
    return one.kind == Kind::kNetwork ||
           (is_in_cluster && (one.kind == Kind::kUntappedCollective ||
                              (one.kind == Kind::kCollective && !gives_collectives())));
  });
  return found != effects.influences.end() ? &*found : nullptr;
}

bool ReplayedSession::AdaptConfigs(tf::GraphDef& graph) const {
  bool changed = false;
  ForEachNode(graph, [&](tf::NodeDef& node) {
    const tf::AttrValue* config = is_eager_ ? FindAttr(node, "config_proto") : nullptr;
    if (config == nullptr || config->s().empty()) return;
    (*node.mutable_attr())["config_proto"].set_s(context_.adapt_config(config->s()));
    changed = true;
  });
  return changed;
}

ReplayedSession::Adapted ReplayedSession::AddGraph(std::string& graph) {
  tf::GraphDef part;
  if (!part.ParseFromString(graph)) return {};
  Adapted adapted{.moved_devices = MoveDevices(part)};
  was_remote_ |= !is_eager_ && names_remote_jobs_;
  guessed_devices_ |= !knows_devices_ && !adapted.moved_devices.empty();

  // The model gets the unported graph, so it knows what a skipped call would have written.
  tf::GraphDef whole = part;
  const Porter::Result ported = porter_.Port(part);
  const bool had_service = LeaveOutDataService(part, context_.available.ops);
  if (AdaptConfigs(part) || had_service || ported.changed || !adapted.moved_devices.empty())
    graph = part.SerializeAsString();
  model_.AddGraph(std::move(whole));
  std::erase_if(plans_, [](const auto& entry) { return !entry.second.effects().is_settled; });

  has_obstacles_ |= !ported.obstacles.empty();
  for (const Obstacle& obstacle : ported.obstacles) {
    if (obstacle.kind != Obstacle::Kind::kPython) adapted.incompatibility = FindingFor(obstacle);
  }
  return adapted;
}

const ReplayedSession::Adapted& ReplayedSession::AdaptOps(std::string& graph) {
  constexpr size_t kMostRememberedBytes = 2'000'000;
  if (!adapted_ops_.contains(graph) && (adapted_bytes_ += graph.size()) > kMostRememberedBytes) {
    adapted_ops_.clear();
    adapted_bytes_ = graph.size();
  }
  const auto [entry, is_new] = adapted_ops_.try_emplace(graph, graph, Adapted{});
  auto& [adapted_graph, adapted] = entry->second;
  if (tf::GraphDef ops; is_new && ops.ParseFromString(graph)) {
    adapted.moved_devices = MoveDevices(ops);
    Porter::Result ported;
    for (tf::NodeDef& op : *ops.mutable_node()) {
      if (const auto obstacle = porter_.PortOp(op, ported))
        adapted.incompatibility = FindingFor(*obstacle);
    }
    AdaptConfigs(ops);
    LeaveOutDataService(ops, context_.available.ops);
    adapted_graph = ops.SerializeAsString();
  }
  graph = adapted_graph;
  return adapted;
}

void ReplayedSession::RemoveFunction(const std::string& name) {
  model_.RemoveFunction(name);
  porter_.RemoveFunction(name);
  adapted_ops_.clear();
}

FindingId ReplayedSession::FindingFor(const Obstacle& obstacle) {
  if (obstacle.kind == Obstacle::Kind::kPython) {
    return context_.findings.Add(
        FindingCode::kPythonCallback,
        fmt::format(
            "{} ({}) calls the program's Python code, whose results this replay cannot give",
            obstacle.node, obstacle.op),
        "record with `tfreplay record`, and replay on a TensorFlow that `tfreplay doctor` says can "
        "be recorded");
  }
  return context_.findings.Add(
      FindingCode::kUnsupportedGraph,
      fmt::format("TensorFlow {} cannot load this graph", context_.available.version),
      context_.available.remedy);
}

FindingId ReplayedSession::ObstacleTo(const Signature& signature) {
  const Obstacle* obstacle = has_obstacles_ ? porter_.ObstacleTo(signature) : nullptr;
  return obstacle != nullptr ? FindingFor(*obstacle) : FindingId::kNone;
}

CallPlan ReplayedSession::PlanFor(const Signature& signature) {
  const auto [entry, is_new] = plans_.try_emplace(&signature);
  if (is_new) entry->second = PlanFor(model_.EffectsOf(signature));
  return entry->second;
}

CallPlan ReplayedSession::PlanFor(Effects effects) {
  effects.takes_values |=
      gives_collectives() &&
      std::ranges::count(effects.influences, Kind::kCollective, &Influence::kind) > 0;
  std::vector<CallPlan::Input> inputs;
  inputs.reserve(effects.influences.size());
  for (const Influence& influence : effects.influences) inputs.push_back(InputFor(influence));
  return {std::move(effects), std::move(inputs)};
}

const std::vector<std::string>& ReplayedSession::RacingFetchesOf(const Signature& signature,
                                                                 const Effects& effects) {
  const auto [entry, is_new] = racing_fetches_.try_emplace(&signature);
  if (is_new) entry->second = FindRacingFetches(model_, signature, effects);
  return entry->second;
}

CallPlan::Input ReplayedSession::InputFor(const Influence& influence) {
  if (!influence.is_state()) return InputForNonState(influence, supplied(), context_.findings);
  if (influence.kind == Kind::kFiles) return {context_.files};
  if (influence.kind == Kind::kQueue && supplied().queues) return {};
  return {.state = StateFor(influence), .stream = StreamOf(influence.kind, supplied())};
}

const std::shared_ptr<State>& ReplayedSession::StateFor(const Influence& influence) {
  std::shared_ptr<State>& state = states_[influence.name];
  if (state) return state;
  state = std::make_shared<State>(State{influence.kind});
  if (was_remote_) {
    state->doubts.Add(
        Doubt::kMissing,
        DependenceOn(FindingCode::kRemoteState, influence,
                     "which lived on the cluster, where other sessions could change it",
                     "record a program that initialises or restores it in the same session",
                     context_.findings));
  }
  // A Session's variable that is new here may have been written by the calls that were left out.
  if (lacks_writes_ && !is_eager_ && influence.is_variable())
    state->doubts.Add(Doubt::kMissing, left_out_);
  return state;
}

std::vector<std::shared_ptr<State>> ReplayedSession::AddOutputs(
    const HandleMaker& maker, const std::vector<Tensor>& outputs) {
  std::vector<std::shared_ptr<State>> made;
  for (const Influence& state : model_.AddOutputs(maker, outputs)) made.push_back(StateFor(state));
  return made;
}

void ReplayedSession::Release(HandleId handle) {
  if (const auto name = model_.Release(handle)) states_.erase(*name);
}

void ReplayedSession::NoteLeftOut(const CallsLeftOut& left_out) {
  left_out_ = context_.findings.Add(
      FindingCode::kCallsLeftOut,
      "depends on calls that were left out of the recording, and on state that no snapshot holds",
      "record from an earlier call");
  lacks_writes_ |= left_out.wrote_variables;
  for (const auto& [name, state] : states_) {
    const bool is_written =
        is_eager_ ? IsVariableOrTable(state->kind) : state->kind <= Kind::kOtherVariable;
    if (left_out.wrote_variables && is_written) state->doubts.Add(Doubt::kMissing, left_out_);
  }
}

}  // namespace tfreplay
