#include "explain/upstream.h"

#include <deque>

#include "core/op_names.h"

namespace tfreplay {
namespace {

struct StateUse {
  UpstreamCall call;
  CallId session = CallId::kNone;
  std::vector<std::string> used;
  std::vector<std::string> filled;
};

bool HoldsValues(const Influence& state) {
  return state.is_state() && !state.is_variable() && state.kind != Influence::Kind::kRandomCounter;
}

StateUse StateUseOf(const CallReader::Call& call) {
  const Request& request = call.begin.request;
  const bool is_one_op = call.op &&
                         call.session->model.graph().FindFunction(call.op->op()) == nullptr &&
                         !call.op->op().ends_with("PartitionedCall");
  StateUse use{{call.begin.id, !is_one_op && !call.stretch}, request.session};
  for (const Influence& state : call.effects.influences) {
    if (HoldsValues(state)) use.used.push_back(state.name);
  }
  for (const Effects::Write& write : call.effects.writes) {
    const Influence& state = call.effects.influences[write.state];
    // Taking an element writes to an iterator too, but puts nothing in.
    if (HoldsValues(state) &&
        (state.kind != Influence::Kind::kIterator || call.effects.builds_pipeline))
      use.filled.push_back(state.name);
  }
  for (int i = 0; i < request.output_count; ++i) {
    const Influence* made = call.session->model.StateOf(Offset(request.first_output, i));
    if (made != nullptr && HoldsValues(*made)) use.filled.push_back(made->name);
  }
  return use;
}

}  // namespace

std::vector<UpstreamCall> UpstreamOf(Recording& source, CallId call) {
  std::deque<StateUse> earlier;
  StateUse last;
  CallReader reader(source, TensorValues::kSkip);
  while (last.call.id != call) {
    const std::optional<CallReader::Call> next = reader.Next();
    if (!next) return {};
    if (!next->session || !RunsGraph(next->begin.request.kind)) continue;
    if (!last.filled.empty()) earlier.push_front(std::move(last));
    last = StateUseOf(*next);
  }
  std::set<std::string> wanted(last.used.begin(), last.used.end());
  std::vector<UpstreamCall> upstream;
  for (const StateUse& use : earlier) {
    if (use.session != last.session ||
        std::ranges::none_of(use.filled,
                             [&](const std::string& name) { return wanted.contains(name); }))
      continue;
    upstream.push_back(use.call);
    wanted.insert(use.used.begin(), use.used.end());
  }
  return upstream;
}

std::vector<CallId> UpstreamGraphsOf(Recording& source, CallId call) {
  constexpr size_t kMostCalls = 12;  // Each costs a replay up to it.
  std::vector<CallId> calls;
  for (const auto& [id, runs_graph] : UpstreamOf(source, call)) {
    if (runs_graph && calls.size() < kMostCalls) calls.push_back(id);
  }
  return calls;
}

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
