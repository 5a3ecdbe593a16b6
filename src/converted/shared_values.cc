#include "converted/shared_values.h"

#include <deque>

#include "core/dtype.h"
#include "pairing/op_classes.h"

namespace tfreplay {

bool FollowsClosely(const ReferenceRun& reference, int place, const std::set<int>& ancestors) {
  constexpr size_t kMostVisited = 40;
  std::set<int> seen = {place};
  for (std::deque<int> waiting = {place}; !waiting.empty() && seen.size() < kMostVisited;
       waiting.pop_front()) {
    if (ancestors.contains(waiting.front())) return true;
    for (const int input : reference.At(waiting.front()).inputs) {
      if (!reference.At(input).is_fixed && seen.insert(input).second) waiting.push_back(input);
    }
  }
  return false;
}

SharedValues::SharedValues(const TappedModel& model, ReferenceRun& reference, Likeness& likeness)
    : model_(model),
      reference_(reference),
      twins_(model.graph().values.size()),
      has_twin_(reference.values().size()) {
  for (int value = 0; value < std::ssize(twins_); ++value) {
    if (model.IsGiven(value)) Pair(value, reference, likeness);
  }
  for (const int node : model.nodes()) {
    for (const int value : model.graph().nodes[node].outputs) {
      if (!model.IsGiven(value)) Pair(value, reference, likeness);
    }
  }
}

void SharedValues::Pair(int value, ReferenceRun& reference, Likeness& likeness) {
  constexpr size_t kNearby = 64;
  const Tensor tensor = model_.RealAt(value);
  if (!HoldsRealValues(tensor)) return;
  const std::vector<int> bounds =
      model_.IsGiven(value) ? std::vector<int>() : InModel(value, kNearby).bounds;
  twins_[value] = likeness.Twins(tensor, AllowedAfter(bounds));
  // A value alone may agree by chance. Its name or its place in the graph must then agree too.
  if (const std::set<int> before = TwinsOfAll(bounds); !before.empty() && IsPlain(tensor)) {
    std::erase_if(twins_[value], [&](const Counterpart& twin) {
      return !FollowsClosely(reference, twin.place, before) &&
             !reference.IsNamedIn(twin.place, model_.graph().values[value].name);
    });
  }
  for (const Counterpart& twin : twins_[value]) has_twin_[twin.place] = true;
}

double SharedValues::AllowedAfter(const std::vector<int>& bounds) const {
  constexpr double kLeast = 2e-5, kMost = 1e-3, kGrowth = 8;
  double inherited = 0;
  for (const int bound : bounds) {
    if (!twins_[bound].empty())
      inherited =
          std::max(inherited, std::ranges::min(twins_[bound], {}, &Counterpart::error).error);
  }
  return std::clamp(kGrowth * inherited, kLeast, kMost);
}

std::set<int> SharedValues::TwinsOfAll(const std::vector<int>& values) const {
  std::set<int> places;
  for (const int value : values) {
    for (const Counterpart& twin : twins_[value]) places.insert(twin.place);
  }
  return places;
}

bool SharedValues::Works(const ModelNode& node) const {
  const auto is_size = [&](int value) {
    const Tensor& tensor = model_.RawAt(value);
    return !model_.IsData(value) && !IsFloating(tensor.dtype()) &&
           tensor.element_count() <= kLongestShape;
  };
  return node.role != ModelNode::Role::kMoves && !std::ranges::all_of(node.outputs, is_size);
}

LoneRegion SharedValues::InModel(int value, size_t most) const {
  const ModelGraph& graph = model_.graph();
  LoneRegion lone;
  std::set<int> nodes, bounds;
  for (std::deque<int> waiting = {value}; !waiting.empty(); waiting.pop_front()) {
    const int node = graph.values[waiting.front()].producer;
    if (node == -1 || nodes.contains(node) || (lone.is_cut_short = nodes.size() >= most)) continue;
    nodes.insert(node);
    lone.work += Works(graph.nodes[node]) ? 1 : 0;
    for (const int input : graph.nodes[node].inputs) {
      if (graph.values[input].is_constant) continue;
      if (IsShared(input)) {
        bounds.insert(input);
      } else {
        waiting.push_back(input);
      }
    }
  }
  lone.members.assign(nodes.begin(), nodes.end());
  lone.bounds.assign(bounds.begin(), bounds.end());
  return lone;
}

LoneRegion SharedValues::InReference(int place, size_t most) const {
  LoneRegion lone;
  std::set<int> members, bounds;
  for (std::deque<int> waiting = {place}; !waiting.empty(); waiting.pop_front()) {
    if (members.contains(waiting.front()) || (lone.is_cut_short = members.size() >= most)) continue;
    const ReferenceValue& value = reference_.At(*members.insert(waiting.front()).first);
    lone.work += value.works ? 1 : 0;
    for (const int input : value.inputs) {
      if (reference_.At(input).is_fixed) continue;
      if (has_twin_[input]) {
        bounds.insert(input);
      } else {
        waiting.push_back(input);
      }
    }
  }
  lone.members.assign(members.begin(), members.end());
  lone.bounds.assign(bounds.begin(), bounds.end());
  return lone;
}

}  // namespace tfreplay
