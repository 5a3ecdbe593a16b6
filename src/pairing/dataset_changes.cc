#include "pairing/dataset_changes.h"

#include "core/op_names.h"
#include "pairing/alignment.h"
#include "pairing/op_classes.h"
#include "pairing/working_nodes.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

struct FlatFunction {
  std::string label;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  FlatGraph flat;
  bool draws = false;
  AlignmentKey key;  // Its name and its ops, or roughly its name alone.
};

// Each Keras writes the functions that slice arrays into batches in its own way.
bool SlicesArraysForKeras(const std::string& label) {
  return std::ranges::any_of(
      std::array{"_permutation_", "_slice_batch_indices_", "_grab_batch_"},
      [&](const char* name) { return label.find(name) != std::string::npos; });
}

// Leaves out the functions that only pass their elements on, and Keras's own.
std::vector<FlatFunction> ComputingFunctions(const Outline& run) {
  std::vector<FlatFunction> functions;
  std::set<size_t> seen;
  for (const DatasetFunction& function : run.dataset_functions) {
    FlatFunction own{function.label};
    tf::GraphDef parsed;
    if (!parsed.ParseFromString(function.graph)) continue;
    own.graph->Add(std::move(parsed), Graph::LargeConstants::kKeep);
    own.flat = Flatten(*own.graph, run.ops, function.signature, CompiledCalls::kSpelledOut);
    own.draws = std::ranges::any_of(own.flat.nodes, [](const FlatGraph::Node& node) {
      return node.kind == FlatGraph::Kind::kOp && DrawsNumbers(node.definition->op());
    });
    size_t ops = 0;
    for (const int node : WorkingNodes(own.flat)) {
      const std::string& op = own.flat.nodes[node].definition->op();
      if (!SlicesArraysForKeras(function.label) && op != "ParseTensor" && !IsPipelineStage(op))
        ops = MixHashes(ops, std::hash<std::string>()(op));
    }
    const size_t name = std::hash<std::string>()(
        function.label.substr(0, function.label.find_last_not_of("0123456789")));
    if (ops == 0 || !seen.insert(MixHashes(ops, std::hash<std::string>()(function.label))).second)
      continue;
    own.key = {MixHashes(name, ops), name};
    functions.push_back(std::move(own));
  }
  return functions;
}

}  // namespace

DatasetChanges FindDatasetChanges(const Outline& first_run, const Outline& second_run) {
  const std::vector<FlatFunction> first = ComputingFunctions(first_run);
  const std::vector<FlatFunction> second = ComputingFunctions(second_run);
  // Threads invoke a pipeline's functions in no fixed order, so equal ones are paired first.
  std::vector<bool> is_taken(second.size());
  std::vector<std::optional<size_t>> partners(first.size());
  for (const auto part : {&AlignmentKey::exact, &AlignmentKey::rough}) {
    for (size_t i = 0; i < first.size(); ++i) {
      for (size_t j = 0; j < second.size() && !partners[i]; ++j) {
        if (!is_taken[j] && first[i].key.*part == second[j].key.*part)
          is_taken[partners[i].emplace(j)] = true;
      }
    }
  }
  std::vector<GraphChange> changes;
  for (size_t i = 0; i < first.size(); ++i) {
    if (const std::optional<size_t>& j = partners[i]) {
      std::ranges::move(
          FindGraphChanges({first[i].flat, first_run.ops}, {second[*j].flat, second_run.ops},
                           MatchNodes::kByStructure),
          std::back_inserter(changes));
    } else {
      changes.push_back({first[i].label, "node", "a dataset's function", ""});
    }
  }
  for (size_t j = 0; j < second.size(); ++j) {
    if (!is_taken[j]) changes.push_back({second[j].label, "node", "", "a dataset's function"});
  }
  return {std::move(changes), std::ranges::any_of(first, &FlatFunction::draws) ||
                                  std::ranges::any_of(second, &FlatFunction::draws)};
}

}  // namespace tfreplay
