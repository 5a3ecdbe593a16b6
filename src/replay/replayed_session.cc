#include "replay/replayed_session.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/tensor_name.h"

namespace tfreplay {

ReplayedSession::ReplayedSession(const Context& context, bool was_remote)
    : context_(context),
      was_remote_(was_remote),
      porter_(context.target.PorterFrom(context.recorded_ops)),
      roles_(graph_, context.target.ops) {}

void ReplayedSession::SetDevices(const std::vector<Device>& recorded,
                                 const std::vector<Device>& here) {
  knows_devices_ = !recorded.empty();
  devices_ = DeviceMap(recorded, here);
}

ReplayedSession::Adapted ReplayedSession::AddGraph(std::string& graph) {
  tf::GraphDef part;
  if (!part.ParseFromString(graph)) return {};
  Adapted adapted{.moved_devices = devices_.Apply(part)};
  was_remote_ |= std::ranges::any_of(adapted.moved_devices, NamesRemoteJob);
  guessed_devices_ |= !knows_devices_ && !adapted.moved_devices.empty();
  // The whole graph is learnt, so that what a skipped call would have written is known.
  tf::GraphDef whole = part;
  const Porter::Result ported = porter_.Port(part);
  if (ported.changed || !adapted.moved_devices.empty()) graph = part.SerializeAsString();
  graph_.Add(std::move(whole));
  for (const Signature* signature : std::exchange(unsettled_, {})) current_plans_.erase(signature);

  has_obstacles_ |= !ported.obstacles.empty();
  for (const Obstacle& obstacle : ported.obstacles) {
    if (obstacle.kind != Obstacle::Kind::kPython) adapted.incompatibility = CauseOf(obstacle);
  }
  return adapted;
}

CauseId ReplayedSession::CauseOf(const Obstacle& obstacle) {
  if (obstacle.kind == Obstacle::Kind::kPython) {
    return context_.findings.Cause(
        Verdict::kUnverifiable,
        fmt::format("{} ({}) calls the program's Python code, which a replay does not have",
                    obstacle.node, obstacle.op),
        "compute that value outside the graph, and feed it");
  }
  return context_.findings.Cause(
      Verdict::kIncompatible,
      fmt::format("TensorFlow {} cannot load this graph", context_.target.version),
      "replay on a TensorFlow that has what is listed under incompatibilities");
}

CauseId ReplayedSession::ObstacleTo(const Signature& signature) {
  const Obstacle* obstacle = has_obstacles_ ? porter_.ObstacleTo(signature) : nullptr;
  return obstacle != nullptr ? CauseOf(*obstacle) : CauseId::kNone;
}

const CallPlan& ReplayedSession::PlanFor(const Signature& signature) {
  const CallPlan*& plan = current_plans_[&signature];
  if (plan != nullptr) return *plan;
  Effects effects = FindEffects(roles_, signature);
  if (!effects.is_settled) unsettled_.insert(&signature);
  std::vector<CallPlan::Input> inputs;
  inputs.reserve(effects.influences.size());
  for (const Influence& influence : effects.influences) inputs.push_back(InputFor(influence));
  plan = &plans_.emplace_back(std::move(effects), std::move(inputs));
  return *plan;
}

CallPlan::Input ReplayedSession::InputFor(const Influence& influence) {
  using Kind = Influence::Kind;
  const auto doubted = [&](Doubt kind, const std::string& what, const std::string& remedy) {
    Doubts doubts;
    doubts.Add(kind, context_.findings.Cause(
                         Verdict::kUnverifiable,
                         fmt::format("depends on {} ({}), {}", influence.name, influence.op, what),
                         remedy, what));
    return doubts;
  };
  switch (influence.kind) {
    case Kind::kUnseeded:
      return {.doubts = doubted(
                  Doubt::kUnrepeatable, "a random op with no seed",
                  "set a seed in the program (tf.compat.v1.set_random_seed), and record again")};
    case Kind::kClock:
      return {.doubts =
                  doubted(Doubt::kUnrepeatable, "which reads the clock", "feed the time instead")};
    case Kind::kSloppy:
      return {.doubts = doubted(
                  Doubt::kRace, "whose result varies from run to run",
                  "make it deterministic, as by dropping `sloppy` or `num_parallel_calls`")};
    case Kind::kUnordered:
      return {.doubts = doubted(
                  Doubt::kRace, "which this call both changes and reads, in no fixed order",
                  "fetch it in a call of its own, or order the two with control dependencies")};
    case Kind::kTemporary:
      return {};
    case Kind::kFiles:
      return {.state = &context_.files};
    default:
      break;
  }
  const auto [entry, is_new] = states_.try_emplace(influence.name);
  if (is_new && was_remote_) {
    entry->second.doubts =
        doubted(Doubt::kMissing, "which lived on the cluster, where other sessions could change it",
                "record a program that initialises or restores it in the same session");
  }
  return {.state = &entry->second};
}

}  // namespace tfreplay
