#include "replay/appeals.h"

#include <fmt/core.h>

#include "core/dtype.h"
#include "replay/referee.h"

namespace tfreplay {
namespace {

// A program may hand one variant on from call to call without end.
constexpr size_t kMostMakers = 8;

// What a result of this call comes from. `steps` leaves the call itself out.
Lineage LineageOf(const RunningCall& call) {
  Lineage all{call.plan.effects().arithmetic};
  for (const State* state : call.plan.used()) {
    const Lineage& lineage = state->lineage;
    all.arithmetic.Include(lineage.arithmetic);
    all.steps = std::max(all.steps, lineage.steps);
    all.makers.insert(all.makers.end(), lineage.makers.begin(), lineage.makers.end());
  }
  std::ranges::sort(all.makers, {}, &CallInState::id);
  all.makers.erase(std::unique(all.makers.begin(), all.makers.end()), all.makers.end());
  if (all.makers.size() > kMostMakers) all.makers.clear();
  return all;
}

std::shared_ptr<const CallInState> InState(const RunningCall& call) {
  return call.in_state ? call.in_state : std::make_shared<CallInState>(CallInState{call.id});
}

}  // namespace

void Appeals::NoteCall(const RunningCall& call) {
  if (call.made.empty() && !call.plan.writes_variables()) return;
  Lineage lineage = LineageOf(call);
  for (const Effects::Write& write : call.plan.effects().writes) {
    State& state = *call.plan.StateOf(write.state);
    if (!call.plan.effects().influences[write.state].is_variable()) continue;
    state.lineage.arithmetic = lineage.arithmetic;
    state.lineage.steps = lineage.steps + (write.builds_on_itself() ? 1 : 0);
    const auto given = call.given.find(write.given_feed);
    if (given == call.given.end()) continue;
    state.lineage.start = given->second;
    if (!write.is_computed) NoteSame(state, given->second);
  }
  // A dataset, or a tensor that is kept, lasts long, and every rerun makes it.
  if (call.plan.effects().builds_pipeline || call.maker.kept_outputs > 0) return;
  lineage.makers.push_back(InState(call));
  for (const auto& made : call.made) {
    if (made->kind == Influence::Kind::kVariant) made->lineage = lineage;
  }
}

Grounds Appeals::ForResult(const RunningCall& call, NamedValue value, Repeatable repeatable) const {
  Lineage lineage = LineageOf(call);
  ++lineage.steps;
  return GroundsOf(call, std::move(value), lineage, repeatable);
}

Grounds Appeals::ForVariable(const RunningCall& call, const Influence& variable, const State& state,
                             Repeatable repeatable) const {
  Lineage lineage = state.lineage;
  lineage.makers = LineageOf(call).makers;
  return GroundsOf(call, {.kind = NamedValue::Kind::kVariable, .owner = variable.name}, lineage,
                   repeatable);
}

Grounds Appeals::GroundsOf(const RunningCall& call, NamedValue value, const Lineage& lineage,
                           Repeatable repeatable) const {
  Grounds grounds{.start = {lineage.start, lineage.start, lineage.steps},
                  .half = lineage.arithmetic.half,
                  .has_same_state = lineage.steps <= 1,
                  .may_cancel = !is_against_float64_};
  const bool is_variable = value.kind == NamedValue::Kind::kVariable;
  if (referee_ == nullptr || repeatable == Repeatable::kNo || (call.is_ours() && !is_variable))
    return grounds;

  Appeal appeal{.question = {.snapshot = call.snapshot},
                .subject = is_variable ? fmt::format("{} {}", Number(call.session_id), value.owner)
                                       : fmt::format("{} {} {}", call.Judged().finding_key(),
                                                     value.owner, value.index),
                .arithmetic = lineage.arithmetic,
                .steps = lineage.steps,
                .is_chosen = chosen_.Contains(call.id)};
  appeal.value = std::move(value);
  if (!call.is_ours()) {
    appeal.question.calls = lineage.makers;
    appeal.question.calls.push_back(InState(call));
  }
  grounds.is_half_unproven = !referee_->HasSeenRound(appeal.subject);
  grounds.appeal = [referee = referee_, appeal = std::move(appeal)](
                       const Tensor& expected, const Tensor& actual,
                       Yardstick& yardstick) mutable -> std::optional<Ruling> {
    // Only a threshold turns rounding into another integer.
    if (!IsFloating(expected.dtype()) && !appeal.arithmetic.jumps) return std::nullopt;
    appeal.value.value = expected;
    return referee->Rule(appeal, actual, yardstick);
  };
  return grounds;
}

}  // namespace tfreplay
