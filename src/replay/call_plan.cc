#include "replay/call_plan.h"

#include <algorithm>
#include <numeric>

#include "core/assertion.h"

namespace tfreplay {
namespace {

using Kind = Influence::Kind;

bool Overlap(const std::vector<State*>& few, const std::vector<State*>& sorted) {
  return std::ranges::any_of(
      few, [&](State* state) { return std::ranges::binary_search(sorted, state); });
}

void MarkInexact(State& state) { state.seen_inexact |= state.kind == Kind::kFloatVariable; }

}  // namespace

CallPlan::CallPlan() {
  static const auto kNoEffects = std::make_shared<const Body>();
  body_ = kNoEffects;
}

CallPlan::CallPlan(Effects effects, std::vector<Input> inputs) {
  TFREPLAY_ASSERT(inputs.size() == effects.influences.size());
  auto body = std::make_shared<Body>(Body{std::move(effects), std::move(inputs)});
  body->all.resize(body->inputs.size());
  std::iota(body->all.begin(), body->all.end(), 0);
  // The plan does not track state that recorded values always replace.
  std::erase_if(body->effects.writes,
                [&](const Effects::Write& write) { return !body->inputs[write.state].state; });
  const auto add = [](const Input& input, std::vector<State*>& list) {
    if (input.state && input.stream == Stream::kNone) list.push_back(input.state.get());
  };
  for (const Input& input : body->inputs) add(input, body->used);
  for (const Effects::Write& write : body->effects.writes)
    add(body->inputs[write.state], body->written);
  std::ranges::sort(body->used);
  std::ranges::sort(body->written);
  body_ = std::move(body);
}

void CallPlan::Input::AddTo(Doubts& all) const {
  if (!state) return all.Add(doubts);
  all.Add(state->doubts);
  all.Add(Doubt::kPipeline, state->written_by_dataset);
  for (const auto& read : state->reads) all.Add(read->doubts);
}

bool CallPlan::writes_variables() const {
  return std::ranges::any_of(body_->written,
                             [](const State* state) { return IsVariableOrTable(state->kind); });
}

bool CallPlan::reaches_variables() const {
  const auto is_variable = [](const auto& state) { return IsVariableOrTable(state->kind); };
  return std::ranges::any_of(body_->used, [&](const State* state) {
    return is_variable(state) || std::ranges::any_of(state->reads, is_variable);
  });
}

bool CallPlan::takes_stood_in_optional() const {
  return std::ranges::any_of(body_->used, &State::stood_in);
}

bool CallPlan::Input::IsPartOf(Stream whole) const {
  // A function may make an iterator of its own from a dataset that it is given.
  return stream == whole || (whole == Stream::kIterator && state && state->kind == Kind::kVariant);
}

bool CallPlan::Uses(Stream stream) const {
  return std::ranges::any_of(body_->inputs,
                             [&](const Input& input) { return input.IsPartOf(stream); });
}

OutputRole CallPlan::RoleOf(size_t output) const {
  return output < effects().outputs.size() ? effects().outputs[output].role : OutputRole::kValue;
}

const std::vector<int>& CallPlan::InfluencesOf(size_t output) const {
  return output < effects().outputs.size() ? effects().outputs[output].influences : body_->all;
}

Doubts CallPlan::Of(const std::vector<int>& influences) const {
  Doubts doubts;
  for (const int influence : influences) {
    const Input& input = body_->inputs[influence];
    if (!Substitutes(input.stream) && !dismissed_.contains(influence)) input.AddTo(doubts);
  }
  return doubts;
}

Doubts CallPlan::OfOutput(size_t output) const { return Of(InfluencesOf(output)); }

Doubts CallPlan::OfCall() const { return Of(body_->all); }

FindingId CallPlan::Distrusts(Stream stream) const {
  Doubts doubts;
  for (const Input& input : body_->inputs) {
    if (input.IsPartOf(stream)) input.AddTo(doubts);
  }
  for (const Doubt kind : {Doubt::kPipeline, Doubt::kRace, Doubt::kMissing, Doubt::kUnrepeatable}) {
    if (doubts[kind] != FindingId::kNone) return doubts[kind];
  }
  return FindingId::kNone;
}

void CallPlan::Substitute(Stream stream, FindingId finding) {
  substituted_ |= Bit(stream);
  substitution_ = finding;
}

bool CallPlan::RaceWith(const CallPlan& other, FindingId race) const {
  for (const Input& input : body_->inputs) {
    if (input.state && input.stream != Stream::kNone &&
        std::ranges::count(other.body_->inputs, input.state, &Input::state) > 0) {
      input.state->doubts.Add(Doubt::kRace, race);
    }
  }
  return Overlap(body_->written, other.body_->used) || Overlap(other.body_->written, body_->used);
}

void CallPlan::ApplyWrites(const Doubts& own, Completion completion, FindingId drift) const {
  const std::vector<Effects::Write>& writes = effects().writes;
  if (writes.empty()) return;
  // Every write's doubts are computed before any is applied. The effects already describe what
  // flows from one write to another within the call.
  Doubts shared = own;
  shared.Add(Of(effects().shared_influences));
  std::vector<Doubts> written(writes.size(), shared);
  for (size_t i = 0; i < writes.size(); ++i) {
    const Effects::Write& write = writes[i];
    const Input& input = body_->inputs[write.state];
    written[i].Add(Of(write.influences));
    if (input.state->seen_inexact && write.builds_on_itself()) written[i].Add(Doubt::kDrift, drift);
    if (Substitutes(input.stream)) written[i].Add(Doubt::kPipeline, substitution_);
  }
  for (size_t i = 0; i < writes.size(); ++i) {
    State& state = *body_->inputs[writes[i].state].state;
    if (writes[i].replaces && completion == Completion::kWhole) state.ForgetDoubts();
    state.doubts.Add(written[i]);
    if (!writes[i].keeps_reading) continue;
    state.reads.clear();
    AddReads(writes[i].influences, state);
    AddReads(effects().shared_influences, state);
  }
}

void CallPlan::AddReads(const std::vector<int>& influences, State& reader) const {
  for (const int influence : influences) {
    const Input& input = body_->inputs[influence];
    if (!input.state || input.state->kind == Kind::kIterator || Substitutes(input.stream)) continue;
    // Iterators and variants are never listed, so the shared pointers cannot form a cycle.
    if (input.state->kind != Kind::kVariant) reader.reads.insert(input.state);
    reader.reads.insert(input.state->reads.begin(), input.state->reads.end());
  }
}

void CallPlan::Bequeath(const Doubts& own, State& made) const {
  made.doubts = own;
  made.doubts.Add(OfCall());
  // A dataset keeps the doubts about its own functions, which this call did not run.
  for (const Input& input : body_->inputs) made.doubts.Add(input.doubts);
  if (made.kind == Kind::kVariant) AddReads(body_->all, made);
}

void CallPlan::NoteInexact(size_t output) const {
  for (const int influence : InfluencesOf(output)) {
    const auto& state = body_->inputs[influence].state;
    if (!state) continue;
    MarkInexact(*state);
    // Keras returns a step's loss inside a variant.
    for (const auto& read : state->reads) MarkInexact(*read);
  }
  for (State* state : body_->written) MarkInexact(*state);
}

std::optional<size_t> CallPlan::InfluenceBehind(size_t output) const {
  for (const int influence : InfluencesOf(output)) {
    if (IsVariableOrTable(effects().influences[influence].kind)) return influence;
  }
  return std::nullopt;
}

State* CallPlan::StateBehind(size_t output) const {
  const std::optional<size_t> influence = InfluenceBehind(output);
  return influence ? StateOf(*influence) : nullptr;
}

void CallPlan::Abandon(FindingId finding) const {
  for (State* state : body_->written) {
    if (state->kind == Kind::kQueue || state->kind == Kind::kOtherState) state->abandoned = finding;
  }
}

FindingId CallPlan::abandoned() const {
  for (const State* state : body_->used) {
    if (effects().may_block && state->abandoned != FindingId::kNone) return state->abandoned;
  }
  return FindingId::kNone;
}

FindingId CallPlan::absent() const {
  for (const Input& input : body_->inputs) {
    if (input.state && input.state->absent != FindingId::kNone) return input.state->absent;
  }
  return FindingId::kNone;
}

}  // namespace tfreplay
