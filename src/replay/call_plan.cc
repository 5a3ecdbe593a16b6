#include "replay/call_plan.h"

#include <algorithm>

namespace tfreplay {
namespace {

bool Overlap(const std::vector<State*>& few, const std::vector<State*>& sorted) {
  return std::ranges::any_of(
      few, [&](State* state) { return std::ranges::binary_search(sorted, state); });
}

}  // namespace

CallPlan::CallPlan(Effects effects, std::vector<Input> inputs)
    : effects_(std::move(effects)), inputs_(std::move(inputs)) {
  for (const Input& input : inputs_) {
    if (input.state != nullptr) used_.push_back(input.state);
  }
  for (const Effects::Write& write : effects_.writes)
    written_.push_back(inputs_[write.state].state);
  std::ranges::sort(used_);
  std::ranges::sort(written_);
}

void CallPlan::Input::AddTo(Doubts& all) const {
  if (state == nullptr) return all.Add(doubts);
  all.Add(state->doubts);
  for (const State* read : state->reads) all.Add(read->doubts);
}

OutputRole CallPlan::RoleOf(size_t output) const {
  return output < effects_.outputs.size() ? effects_.outputs[output].role : OutputRole::kValue;
}

Doubts CallPlan::Of(const std::vector<int>& influences) const {
  Doubts doubts;
  for (const int influence : influences) inputs_[influence].AddTo(doubts);
  return doubts;
}

Doubts CallPlan::OfOutput(size_t output) const {
  return output < effects_.outputs.size() ? Of(effects_.outputs[output].influences) : OfCall();
}

Doubts CallPlan::OfCall() const {
  Doubts doubts;
  for (const Input& input : inputs_) input.AddTo(doubts);
  return doubts;
}

bool CallPlan::ConflictsWith(const CallPlan& other) const {
  return Overlap(written_, other.used_) || Overlap(other.written_, used_);
}

bool CallPlan::IsVariable(int influence) const {
  return effects_.influences[influence].kind == Influence::Kind::kFloatVariable;
}

void CallPlan::ApplyWrites(const Doubts& own, Completion completion, CauseId drift) const {
  // All reads come before any write. What flows between them within the call is in the effects.
  std::vector<Doubts> written(effects_.writes.size(), own);
  for (size_t i = 0; i < written.size(); ++i) {
    const Effects::Write& write = effects_.writes[i];
    written[i].Add(Of(write.influences));
    const bool builds_on_itself =
        !write.replaces || std::ranges::binary_search(write.influences, write.state);
    if (inputs_[write.state].state->seen_inexact && builds_on_itself)
      written[i].Add(Doubt::kDrift, drift);
  }
  for (size_t i = 0; i < written.size(); ++i) {
    State& state = *inputs_[effects_.writes[i].state].state;
    if (effects_.writes[i].replaces && completion == Completion::kWhole) state = {};
    state.doubts.Add(written[i]);
    if (!effects_.writes[i].keeps_reading) continue;
    state.reads.clear();
    for (const int influence : effects_.writes[i].influences) {
      if (inputs_[influence].state != nullptr) state.reads.push_back(inputs_[influence].state);
    }
  }
}

void CallPlan::NoteInexact(size_t output) const {
  if (output >= effects_.outputs.size()) return;
  for (const int influence : effects_.outputs[output].influences) {
    if (IsVariable(influence)) inputs_[influence].state->seen_inexact = true;
  }
  for (const Effects::Write& write : effects_.writes) {
    if (IsVariable(write.state)) inputs_[write.state].state->seen_inexact = true;
  }
}

void CallPlan::Abandon(CauseId cause) const {
  for (const Effects::Write& write : effects_.writes) {
    if (effects_.influences[write.state].kind == Influence::Kind::kOtherState)
      inputs_[write.state].state->abandoned = cause;
  }
}

CauseId CallPlan::abandoned() const {
  if (!effects_.may_block) return CauseId::kNone;
  const auto found = std::ranges::find_if(
      used_, [](const State* state) { return state->abandoned != CauseId::kNone; });
  return found != used_.end() ? (*found)->abandoned : CauseId::kNone;
}

}  // namespace tfreplay
