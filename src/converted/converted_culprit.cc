#include "converted/converted_culprit.h"

#include "converted/other_weights.h"
#include "explain/culprit.h"
#include "explain/user_terms.h"
#include "pairing/op_classes.h"

namespace tfreplay {
namespace {

using Blame = ConvertedPart::Blame;

// Of fused ops, the one that the converter named its node after, or else the heaviest.
int ChiefOf(ReferenceRun& reference, const std::vector<int>& places, const ModelGraph& graph,
            const std::vector<int>& nodes) {
  const auto rank = [&](int place) {
    const std::string op = reference.OpOf(place);
    const bool is_named = std::ranges::any_of(nodes, [&](int node) {
      return graph.nodes[node].role != ModelNode::Role::kMoves &&
             reference.IsNamedIn(place, graph.nodes[node].name);
    });
    const bool is_heavy = op.find("Conv") != std::string::npos ||
                          op.find("MatMul") != std::string::npos || op == "Einsum";
    const ReferenceValue& value = reference.At(place);
    return std::tuple(value.works, op != "Identity", value.is_data, is_heavy, is_named,
                      !OnlyMoves(op), place);
  };
  return std::ranges::max(places, {}, rank);
}

// The loop around the node, or nothing.
std::string LoopOf(const std::string& path) {
  const size_t body = path.find("/body/");
  if (body == std::string::npos) return "";
  constexpr std::string_view kCall = "PartitionedCall/";
  const size_t call = path.rfind(kCall, body);
  const size_t start = call == std::string::npos ? 0 : call + kCall.size();
  return path.substr(start, body - start);
}

}  // namespace

Culprit CulpritAmong(ReferenceRun& reference, const std::vector<int>& places,
                     const ModelGraph& graph, const std::vector<int>& nodes, int chief) {
  constexpr size_t kMostCovered = 64;
  if (chief == -1) chief = ChiefOf(reference, places, graph, nodes);
  // An Identity only hands on what the op before it made.
  while (reference.OpOf(chief) == "Identity" && reference.At(chief).inputs.size() == 1)
    chief = reference.At(chief).inputs.front();
  Evidence& evidence = reference.evidence();
  const Region region = RegionOf(evidence.flow(), reference.At(chief).id,
                                 [&](ValueId id) { return evidence.IsShown(id, Side::kBase); });
  Culprit culprit = DescribeCulprit(evidence, region, region);
  culprit.kernels = {};
  culprit.covers = {culprit.node};
  for (const int place : places) {
    const std::string name = reference.NameOf(place);
    if (reference.At(place).works && culprit.covers.size() < kMostCovered &&
        std::ranges::count(culprit.covers, name) == 0)
      culprit.covers.push_back(name);
  }
  const int node = evidence.flow().At(reference.At(chief).id.step).node;
  // The converted model's loop is one node too, and nothing inside it was seen.
  if (const std::string loop =
          node != FlatGraph::kNone ? LoopOf(reference.graph().node(node).path) : "";
      !loop.empty() && culprit.covers.size() > 1)
    culprit.narrowed_to = {loop};
  ConvertedPart& part = culprit.converted.emplace();
  for (const int index : WithConstantNodes(graph, nodes))
    part.nodes.push_back({graph.nodes[index].name, graph.nodes[index].op});
  return culprit;
}

Culprit CulpritOfRift(const Rift& rift, const RiftSubject& subject, CallId call,
                      const ExplainOptions& options) {
  const TappedModel& model = subject.model;
  const std::vector<int>&nodes = rift.in_model.members, &places = rift.in_reference.members;
  const Tensor own = model.RealAt(rift.value);
  const auto weights = own.has_value() && rift.left_out == -1
                           ? FindOtherWeights(model.file(), nodes, subject.reference, places)
                           : std::nullopt;
  Culprit culprit =
      CulpritAmong(subject.reference, places, model.graph(), nodes, weights ? weights->reader : -1);
  ConvertedPart& part = culprit.converted.value();
  culprit.is_confirmed = true;
  for (CulpritInput& input : culprit.inputs) input.is_identical = false;
  if (weights)
    std::tie(part.blame, part.detail) = std::tuple(
        Blame::kWeights, "its " + weights->theirs + " is not TensorFlow's " + weights->ours);
  if (rift.left_out != -1) part.blame = Blame::kLeftOut;
  if (!own.has_value()) {
    std::tie(part.blame, part.detail) = std::tuple(Blame::kUnsupported, model.status().message);
    return culprit;
  }
  const Tensor expected = subject.reference.Load(rift.counterpart.place);
  const Both<Tensor> values{own.element_count() == expected.element_count() &&
                                    HoldsRealValues(own) && HoldsRealValues(expected)
                                ? subject.likeness.InReferenceTerms(rift.counterpart, own)
                                : own,
                            expected};
  culprit.difference =
      AssessInner(values, options.replay)
          .Describe(call, "output",
                    options.replay.wants_charts ? Assessment::Map::kDraw : Assessment::Map::kOmit);
  return culprit;
}

std::vector<Culprit> UnsetVariables(const ModelGraph& graph, ReferenceRun& reference) {
  std::vector<Culprit> culprits;
  std::set<int> taken;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const ModelNode& node = graph.nodes[index];
    if (node.role != ModelNode::Role::kReadsUnsetVariable || node.outputs.empty()) continue;
    std::optional<std::pair<bool, int>> best;  // The best has its name, and is early.
    for (int place = 0; place < std::ssize(reference.values()); ++place) {
      if (reference.OpOf(place) != "ReadVariableOp" || taken.contains(place) ||
          graph.values[node.outputs.front()].shape != reference.At(place).type.shape())
        continue;
      const std::pair rank(!reference.IsNamedIn(place, node.name), place);
      best = std::min(best.value_or(rank), rank);
    }
    if (!best) continue;
    taken.insert(best->second);
    culprits.push_back(CulpritAmong(reference, {best->second}, graph, {index}));
    culprits.back().converted.value().blame = Blame::kUnsetVariable;
  }
  return culprits;
}

void FinishCulprits(Recording& source, Explanation& explanation) {
  AddUserTerms(source, explanation);
  const auto name_loop = [](Culprit& culprit) {
    if (culprit.narrowed_to.empty()) return;
    static_cast<NamedOp&>(culprit) = {std::exchange(culprit.narrowed_to, {}).front(), "While"};
    culprit.covers.insert(culprit.covers.begin(), culprit.node);
    culprit.inputs.clear();
  };
  if (explanation.culprit) name_loop(*explanation.culprit);
  std::ranges::for_each(explanation.culprits, name_loop);
}

}  // namespace tfreplay
