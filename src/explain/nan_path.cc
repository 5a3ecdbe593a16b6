#include "explain/nan_path.h"

#include <cmath>

#include "core/assertion.h"
#include "core/op_names.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

// For each element that a Select gave, which of its inputs 1 and 2 that came from.
int ChosenInput(const Tensor& condition, int64_t element, int64_t elements) {
  return PartAt(condition, element / (elements / condition.element_count())) != 0 ? 1 : 2;
}

// A Select passes on only what its condition lets through, which is how NaNs are masked.
bool IsMaskedOut(Evidence& evidence, ValueId result, ValueId input, const Tensor& output,
                 Poison poison) {
  const Step& step = evidence.flow().At(result.step);
  if (!IsOneOf(evidence.OpOf(result.step), {"Select"}) || step.inputs.size() != 3) return false;
  const Tensor condition = evidence.AnyValueOf(step.inputs[0].value_or(ValueId{}));
  const int64_t count = output.element_count();
  if (!condition.has_value() ||
      (condition.element_count() != 1 && condition.shape() != output.shape()) ||
      (step.inputs[1] != input && step.inputs[2] != input))
    return false;
  for (int64_t i = 0; i < count; ++i) {
    if (step.inputs[ChosenInput(condition, i, count)] == input &&
        IsPoison(PartAt(output, i * PartsPerElement(output.dtype())), poison))
      return false;
  }
  return true;
}

// An elementwise op passes an infinity on at the same position. Returns true if no position is
// infinite in both the input and the output.
bool HasInfinitiesElsewhere(std::string_view op, const Tensor& input, const Tensor& output) {
  if (input.shape() != output.shape() || input.dtype() != output.dtype() ||
      StartsWithOneOf(op,
                      {"Transpose", "Reverse", "Gather", "Roll", "StridedSlice", "Concat", "Cum"}))
    return false;
  for (int64_t i = 0; i < output.element_count() * PartsPerElement(output.dtype()); ++i) {
    if (std::isinf(PartAt(output, i)) && std::isinf(PartAt(input, i))) return false;
  }
  return true;
}

}  // namespace

std::optional<ValueId> PoisonedInputOf(Evidence& evidence, ValueId value, Poison poison,
                                       const std::set<ValueId>& cleared) {
  if (evidence.flow().At(value.step).kind != Step::Kind::kOp) return std::nullopt;
  const Region region = TappedRegionOf(evidence, value);
  std::vector<ValueId> candidates = region.inputs;
  std::ranges::stable_sort(candidates, {}, [&](ValueId id) { return OrderOf(evidence, id); });
  // An infinity that is fed or stored is more likely a mask than one that was computed.
  if (poison == Poison::kInfinity) std::ranges::reverse(candidates);
  // These have values only if they are constants.
  candidates.insert(candidates.end(), region.interior.begin(), region.interior.end());
  if (!region.can_run_alone) {
    if (const auto twin = evidence.EarlierTwinOf(value)) candidates.push_back(*twin);
  }
  const Tensor output = evidence.AnyValueOf(value);
  const bool passes_it_on = Holds(output, poison);
  for (const ValueId input : candidates) {
    const Tensor given = evidence.AnyValueOf(input);
    if (!Holds(given, poison) || cleared.contains(input)) continue;
    if (!passes_it_on || !(IsMaskedOut(evidence, value, input, output, poison) ||
                           (poison == Poison::kInfinity &&
                            HasInfinitiesElsewhere(evidence.OpOf(value.step), given, output))))
      return input;
  }
  return std::nullopt;
}

std::vector<ValueId> FollowBack(Evidence& evidence, ValueId start, Poison poison,
                                const std::set<ValueId>& cleared) {
  std::vector<ValueId> path = {start};
  std::set<ValueId> seen = {start};
  while (const auto input = PoisonedInputOf(evidence, path.back(), poison, cleared)) {
    if (!seen.insert(*input).second) break;
    path.push_back(*input);
  }
  return path;
}

std::optional<ValueId> WrongTurnIn(const std::vector<ValueId>& path, Poison poison,
                                   std::set<ValueId> cleared, const Setup& setup,
                                   Evidence& evidence, Laboratory& laboratory) {
  TFREPLAY_ASSERT(!path.empty());
  // Only these ops drop some of their input's elements.
  const auto selects = std::ranges::find_if(path, [&](ValueId id) {
    return StartsWithOneOf(evidence.OpOf(id.step),
                           {"Gather", "Slice", "StridedSlice", "Split", "Unpack", "Select"});
  });
  cleared.insert(path.begin(), path.end());
  auto fork = path.end() - 1;
  while (fork > selects && !PoisonedInputOf(evidence, *std::prev(fork), poison, cleared)) --fork;
  if (fork <= selects) return std::nullopt;

  const ValueId turn = *fork;
  const Region region = RegionOf(evidence.flow(), *selects, [&](ValueId id) {
    return id == turn || (evidence.IsComparable(id) && std::find(selects, fork, id) == fork);
  });
  const Tensor value = evidence.AnyValueOf(turn);
  const Tensor zeros(value.dtype(), value.shape(),
                     Bytes::Own(std::string(value.bytes().size(), '\0')));
  const std::vector<Tensor> results =
      ResultsWith(region, {{turn, zeros}}, setup, evidence, laboratory);
  const auto count = [&](const Tensor& result) {
    const TensorSummary summary = SummaryOf(result);
    return poison == Poison::kNan ? summary.nans : summary.infinities();
  };
  const bool is_idle =
      results.size() == 2 && count(results[0]) > 0 && count(results[0]) == count(results[1]);
  return is_idle ? std::optional(turn) : std::nullopt;
}

}  // namespace tfreplay
