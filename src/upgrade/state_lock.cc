#include "upgrade/state_lock.h"

#include "core/dtype.h"
#include "replay/difference.h"
#include "tensor/distance.h"

namespace tfreplay {
namespace {

// The float tensors that the call updated and that are no weights, in the order of their making.
std::vector<const Variable*> SlotsIn(const Sketch& call, const Turn& turn) {
  std::set<std::string> states;
  for (const CallFlow::Use& use : call.flow->uses) {
    if (use.is_state) states.insert(use.variable);
  }
  std::vector<const Variable*> slots;
  for (const Variable& variable : turn.outcome.written) {
    const Tensor& value = variable.value;
    if (states.contains(variable.state.name) && value.has_value() && IsFloating(value.dtype()) &&
        !value.shape().empty())
      slots.push_back(&variable);
  }
  std::ranges::stable_sort(slots, {}, &Variable::handle);
  return slots;
}

// A gradient that is all rounding fills its slots with tiny numbers that do not agree.
bool AreOneSlot(const Tensor& a, const Tensor& b) {
  if (!a.has_value() || !b.has_value() || a.dtype() != b.dtype() || a.shape() != b.shape())
    return false;
  const Distance distance = DistanceBetween(a, b);
  return distance.relative() < 0.02 || distance.absolute < 1e-7;
}

std::pair<size_t, size_t> HashesOf(const Tensor& own, const Tensor& base) {
  return {HashOfElements(own), HashOfElements(base)};
}

std::string OwnNameOf(const Outline& run, const Sketch& call, const Variable& slot) {
  const OutlinedVariable* known = run.FindVariable(call, slot.state.name);
  return known != nullptr ? EndOfName(known->label, 1) : "";
}

}  // namespace

void StateLock::CompareWeight(const Sketch& call, const std::string& label,
                              const Both<const Weight*>& weights, const Both<Tensor>& values) {
  const Both<Origin> origins{weights.own->held->origin, weights.base->held->origin};
  if (other_names_.contains(label) ||
      (origins.own == origins.base && origins.own >= Origin::kDrawn))
    return;
  // A learning rate is far smaller than the usual absolute tolerance.
  const Tolerance tolerance{DefaultTolerance(values.base.dtype()).rtol, 0};
  const Comparison comparison = Compare(values.own, values.base, tolerance);
  if (comparison.agreement <= Agreement::kClose ||
      !DistanceBetween(values.own, values.base).Exceeds(tolerance))
    return;
  other_names_.insert(label);
  other_weights_.push_back(
      {DescribeDifference(call.id, label, values.base, values.own, comparison, tolerance), origins,
       has_trained_});
}

// A sum that has come apart, as by a lost reset, must show that. But these very values may have
// passed already, as a sum of gradients that are all rounding does.
bool StateLock::HasComeApart(const CallPair& pair, const Variable& own,
                             const Variable& base) const {
  if (AreOneSlot(own.value, base.value)) return false;
  const OutlinedVariable* known = runs_.second.FindVariable(runs_.Second(pair), own.state.name);
  if (known == nullptr || !known->is_sum) return false;
  const auto judged = judged_sums_.find(own.state.name);
  return judged == judged_sums_.end() || judged->second != HashesOf(own.value, base.value);
}

void StateLock::NoteJudged(const std::vector<PairedValue>& values) {
  for (const PairedValue& sum : values) {
    if (sum.is_total)
      judged_sums_[sum.values.own.owner] = HashesOf(sum.values.own.value, sum.values.base.value);
  }
}

std::vector<Variable> StateLock::Changes(const CallPair& pair, const Turn& base,
                                         const std::vector<Variable>& own) {
  const Sketch& call = runs_.First(pair);
  std::map<std::string, const Variable*> by_state;
  for (const Variable& variable : own) by_state[variable.state.name] = &variable;
  std::map<std::string, const Variable*> donors;
  for (const Variable& variable : base.start.variables) donors[variable.state.name] = &variable;

  std::vector<Variable> changes;
  // Returns the value that it replaces, if it does.
  const auto take = [&](const std::string& state, const std::string& from) -> const Tensor* {
    const Variable* ours = by_state[state];
    const Variable* theirs = donors[from];
    if (ours == nullptr || theirs == nullptr || !theirs->value.has_value() ||
        AreBitForBit(ours->value, theirs->value))
      return nullptr;
    changes.emplace_back(*ours).value =
        ours->value.has_value() ? FittedTo(ours->value, theirs->value) : theirs->value;
    return ours->value.has_value() ? &ours->value : nullptr;
  };
  for (const auto& [i, j] : pair.weights->pairs) {
    const Both<const Weight*> weights{&(*runs_.Second(pair).weights)[j], &(*call.weights)[i]};
    if (weights.base->is_assigned_inside || weights.own->is_assigned_inside) continue;
    const OutlinedVariable& donor = runs_.first.variables[weights.base->variable];
    if (const Tensor* replaced =
            take(runs_.second.variables[weights.own->variable].state, donor.state))
      CompareWeight(call, donor.label, weights, {*replaced, changes.back().value});
  }
  for (const Variable& variable : own) {
    const auto slot = slots_.find(variable.state.name);
    if (slot == slots_.end()) continue;
    const Variable* donor = donors[slot->second];
    if (donor != nullptr && !HasComeApart(pair, variable, *donor)) take(slot->first, slot->second);
  }
  has_trained_ |= call.role() == Role::kTraining;
  return changes;
}

std::map<std::string, std::string> StateLock::NewSlots(const CallPair& pair,
                                                       const Both<Turn>& turns) const {
  std::vector<const Variable*> own = SlotsIn(runs_.Second(pair), turns.own);
  std::erase_if(own, [&](const Variable* slot) { return slots_.contains(slot->state.name); });
  if (own.empty()) return {};
  std::vector<const Variable*> base = SlotsIn(runs_.First(pair), turns.base);
  std::erase_if(base,
                [&](const Variable* slot) { return taken_slots_.contains(slot->state.name); });
  std::map<const Variable*, std::string> base_names;
  for (const Variable* slot : base)
    base_names[slot] = OwnNameOf(runs_.first, runs_.First(pair), *slot);
  std::map<std::string, std::string> partners;
  for (const Variable* slot : own) {
    // Two of a metric's counters may be equal at first, and each Keras makes them in its own order.
    const std::string name = OwnNameOf(runs_.second, runs_.Second(pair), *slot);
    const auto is_equal = [&](const Variable* other) {
      return AreOneSlot(slot->value, other->value);
    };
    auto partner = std::ranges::find_if(
        base, [&](const Variable* other) { return base_names[other] == name && is_equal(other); });
    if (partner == base.end()) partner = std::ranges::find_if(base, is_equal);
    partners[slot->state.name] = partner != base.end() ? (*partner)->state.name : "";
    if (partner != base.end()) base.erase(partner);
  }
  return partners;
}

void StateLock::PairSlots(const CallPair& pair, const Both<Turn>& turns, PairReferee& referee) {
  std::map<std::string, std::string> partners = NewSlots(pair, turns);
  if (std::ranges::any_of(partners, [](const auto& one) { return one.second.empty(); })) {
    if (const Both<Turn>* wide = referee.WideTurns()) partners = NewSlots(pair, *wide);
  }
  for (const auto& [slot, partner] : partners) taken_slots_.insert(partner);
  slots_.merge(partners);
}

}  // namespace tfreplay
