#include "explain/stored_values.h"

#include "core/op_names.h"

namespace tfreplay {
namespace {

std::vector<ValueId> StoredInputs(Evidence& evidence) {
  Dataflow& flow = evidence.flow();
  const auto is_variant = [](const Port& port) { return port.dtype == DType::kVariant; };
  std::vector<ValueId> inputs;
  for (int node = 0; node < std::ssize(flow.call().flat().nodes); ++node) {
    const CallGraph::Facts& facts = flow.call().facts(node);
    if (flow.call().node(node).kind != FlatGraph::Kind::kOp) continue;
    const bool fills_resource = !facts.is_self_contained &&
                                std::ranges::any_of(facts.inputs, &Port::is_handle) &&
                                !OnlyReads(flow.call().node(node).definition->op());
    if (!fills_resource && std::ranges::none_of(facts.outputs, is_variant)) continue;
    for (const KernelRun* run : evidence.runs(evidence.lead()).Of(node)) {
      for (const auto& input : flow.Expanded(flow.StepOf(node, run)).inputs) {
        if (input) inputs.push_back(*input);
      }
    }
  }
  return inputs;
}

}  // namespace

void ObserveStoredValues(Evidence& evidence, Laboratory& laboratory) {
  constexpr size_t kMostValues = 32;
  std::vector<Suspect> suspects;
  for (const ValueId id : StoredInputs(evidence)) {
    const Step& step = evidence.flow().At(id.step);
    if (step.kind == Step::Kind::kOp && !evidence.flow().call().facts(step.node).is_constant &&
        !evidence.IsComparable(id) && suspects.size() < kMostValues)
      suspects.push_back({TappedRegionOf(evidence, id)});
  }
  RunAlone(suspects, evidence, laboratory);
  for (const auto& [region, alone] : suspects) {
    if (alone && ResultOf(alone->own).has_value() && ResultOf(alone->base).has_value())
      evidence.Observe(region.result, {ResultOf(alone->own), ResultOf(alone->base)});
  }
}

std::vector<ValueId> StoredValues(Evidence& evidence) {
  std::vector<ValueId> values =
      NearestAtHand(evidence.flow(), StoredInputs(evidence),
                    [&](ValueId id) { return evidence.IsComparable(id); });
  std::ranges::stable_sort(values, {}, [&](ValueId id) { return OrderOf(evidence, id); });
  return values;
}

}  // namespace tfreplay
