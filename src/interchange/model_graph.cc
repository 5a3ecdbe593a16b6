#include "interchange/model_graph.h"

#include <algorithm>
#include <queue>
#include <set>

#include "tfreplay/status.h"

namespace tfreplay {
namespace {

void NoteProducers(ModelGraph& graph) {
  for (ModelValue& value : graph.values) value.producer = -1;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const int output : graph.nodes[node].outputs) {
      if (std::exchange(graph.values[output].producer, node) != -1)
        throw Error("two nodes make " + graph.values[output].name);
    }
  }
}

// Keeps the file's order wherever that will do.
void SortNodes(ModelGraph& graph) {
  std::vector<int> waits_for(graph.nodes.size());
  std::vector<std::vector<int>> readers(graph.nodes.size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    for (const int input : graph.nodes[node].inputs) {
      if (graph.values[input].producer == -1) continue;
      readers[graph.values[input].producer].push_back(node);
      ++waits_for[node];
    }
    if (waits_for[node] == 0) ready.push(node);
  }
  std::vector<ModelNode> sorted;
  while (!ready.empty()) {
    const int node = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[node]));
    for (const int reader : readers[node]) {
      if (--waits_for[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < graph.nodes.size()) throw Error("its nodes form a cycle");
  graph.nodes = std::move(sorted);
}

}  // namespace

void ModelGraph::Link() {
  if (outputs.empty()) throw Error("it has no outputs");
  NoteProducers(*this);
  SortNodes(*this);
  NoteProducers(*this);
  for (ModelValue& value : values) value.is_constant = true;
  for (const ModelPort& input : inputs) {
    if (values[input.value].producer != -1) throw Error("a node makes the input " + input.key);
    values[input.value].is_constant = false;
  }
  for (const ModelNode& node : nodes) {
    const bool is_constant =
        node.role != ModelNode::Role::kDraws &&
        std::ranges::all_of(node.inputs, [&](int input) { return values[input].is_constant; });
    Precision coarsest = node.precision;
    for (const int input : node.inputs) coarsest = std::max(coarsest, values[input].precision);
    for (const int output : node.outputs) {
      values[output].is_constant = is_constant;
      values[output].precision =
          std::max(values[output].precision,
                   node.role != ModelNode::Role::kMeasures ? coarsest : Precision::kFull);
    }
  }
  for (size_t output = 0; output < outputs.size(); ++output)
    precision = std::max(precision, PrecisionAt(output));
}

CutExtent ExtentOf(const ModelGraph& graph, const Cut& cut) {
  std::vector<bool> is_needed(graph.nodes.size());
  for (const int output : cut.outputs) is_needed.at(graph.values[output].producer) = true;
  CutExtent extent;
  std::set<int> fed;
  for (int index = static_cast<int>(graph.nodes.size()); index-- > 0;) {
    const ModelNode& node = graph.nodes[index];
    // A node with neither inputs nor outputs sets the model up.
    if (!is_needed[index] && !(node.inputs.empty() && node.outputs.empty())) continue;
    extent.nodes.push_back(index);
    for (const int input : node.inputs) {
      if (cut.fed.contains(input)) {
        fed.insert(input);
      } else if (const int producer = graph.values[input].producer; producer != -1) {
        is_needed[producer] = true;
      }
    }
  }
  std::ranges::reverse(extent.nodes);
  extent.fed.assign(fed.begin(), fed.end());
  return extent;
}

}  // namespace tfreplay
