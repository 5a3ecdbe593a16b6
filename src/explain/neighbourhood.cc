#include "explain/neighbourhood.h"

#include "explain/culprit.h"

namespace tfreplay {
namespace {

using State = Neighbour::State;

constexpr int kLevels = 3;
constexpr size_t kWidestLevel = 5;

State StateOf(Evidence& evidence, ValueId id, const ReplayOptions& options, bool is_about_nans) {
  const Tensor own = evidence.ValueOf(id, Side::kOwn);
  if (!own.has_value()) return State::kUnseen;
  if (is_about_nans)
    return SummaryOf(own).has_nan_or_infinity() ? State::kPoisoned : State::kFinite;
  const Tensor base = evidence.ValueOf(id, Side::kBase);
  if (!base.has_value()) return State::kUnseen;
  const Both<Tensor> values{own, base};
  const Agreement agreement = AssessInner(values, options).agreement();
  if (agreement == Agreement::kIdentical) return State::kIdentical;
  return agreement == Agreement::kClose ? State::kClose : State::kDiffers;
}

std::vector<ValueId> InputsOf(Dataflow& flow, int step) {
  std::vector<ValueId> inputs;
  if (flow.At(step).kind != Step::Kind::kOp) return inputs;
  for (const auto& input : flow.Expanded(step).inputs) {
    if (input && flow.At(input->step).kind >= Step::Kind::kFeed) inputs.push_back(*input);
  }
  return inputs;
}

std::vector<ValueId> UsersOf(Dataflow& flow, int step) {
  std::vector<ValueId> users;
  for (int other = 0; other < flow.size(); ++other) {
    const auto& inputs = flow.At(other).inputs;
    if (std::ranges::any_of(inputs,
                            [&](const auto& input) { return input && input->step == step; }))
      users.push_back({other});
  }
  return users;
}

}  // namespace

std::vector<Neighbour> NeighbourhoodOf(Evidence& evidence, ValueId culprit,
                                       const ReplayOptions& options, bool is_about_nans) {
  Dataflow& flow = evidence.flow();
  std::vector<Neighbour> all;
  std::map<int, size_t> places;
  const auto add = [&](ValueId id, int level) {
    if (!places.emplace(id.step, all.size()).second) return false;
    all.push_back({NameStep(evidence, id), StateOf(evidence, id, options, is_about_nans), level});
    return true;
  };
  add(culprit, 0);
  for (const int direction : {-1, 1}) {
    std::vector<ValueId> level = {culprit};
    for (int distance = 1; distance <= kLevels; ++distance) {
      for (const ValueId from : std::exchange(level, {})) {
        for (const ValueId id : (direction < 0 ? InputsOf : UsersOf)(flow, from.step)) {
          if (level.size() < kWidestLevel && add(id, direction * distance)) level.push_back(id);
        }
      }
    }
  }
  for (const auto& [step, place] : places) {
    for (const ValueId input : InputsOf(flow, step)) {
      if (places.contains(input.step)) all[place].inputs.push_back(places.at(input.step));
    }
  }
  return all;
}

}  // namespace tfreplay
