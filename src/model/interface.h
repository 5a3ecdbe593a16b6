// Finds a model's inputs and outputs, from its SignatureDefs or else from its graph.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {
namespace tf {
class MetaGraphDef;
class NodeDef;
}  // namespace tf

struct TensorSlot {
  std::string key;                // What the user calls it: its signature key, or else its node.
  std::string tensor;             // "node:0".
  DType dtype = DType::kInvalid;  // Invalid if not known.
  std::optional<Shape> shape;
  std::optional<Tensor> default_value;
};

struct ModelSignature {
  std::vector<TensorSlot> inputs;
  std::vector<TensorSlot> outputs;
};

// By name. A sparse or ragged tensor appears as its parts: "key.values", "key.0".
std::map<std::string, ModelSignature> SignaturesOf(const tf::MetaGraphDef& meta_graph);

// For a graph without signatures: its placeholders, and the results that nothing else uses.
ModelSignature GuessSignature(const tf::MetaGraphDef& meta_graph);

TensorSlot SlotOf(const tf::NodeDef& node, int output);

// Whether nodes of this op can only be run, not fetched.
bool HasNoOutputs(const std::string& op);

}  // namespace tfreplay
