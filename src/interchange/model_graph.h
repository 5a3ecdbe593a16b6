// The main graph of a converted model, in one form for ONNX and for LiteRT. A loop or a branch is
// one node, which takes all that its bodies use.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interchange/quantization.h"
#include "tensor/resolution.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

enum class Precision { kFull, kHalf, kQuantized };

inline Precision PrecisionOf(DType dtype) {
  return ResolutionOf(dtype).is_half() ? Precision::kHalf : Precision::kFull;
}

struct ModelValue {
  std::string name;
  DType dtype = DType::kInvalid;  // ONNX states it only for inputs and outputs.
  std::optional<Shape> shape;     // -1 for a size that may vary.
  Quantization quantization;
  int producer = -1;                       // -1 for an input or a stored constant.
  bool is_constant = false;                // It depends on no input.
  bool can_be_shown = true;                // The runtime can return it.
  Precision precision = Precision::kFull;  // The coarsest of all that it is made from.
};

struct ModelNode {
  enum class Role {
    kComputes,
    kMoves,      // It only rearranges or converts its first input's numbers.
    kQuantizes,  // Likewise, and it rounds them.
    kMeasures,   // It uses only shapes.
    kDraws,
    kReadsUnsetVariable,
  };

  std::string name;
  std::string op;
  Role role = Role::kComputes;
  std::vector<int> inputs;  // Optional ones that are left out are not listed.
  std::vector<int> outputs;
  int place = 0;  // In the file.
  Precision precision = Precision::kFull;
};

struct ModelPort {
  std::string key;  // What the runtime's callers name it by.
  int value = 0;
};

struct ModelGraph {
  std::vector<ModelValue> values;
  std::vector<ModelNode> nodes;  // Each comes after its inputs' producers.
  std::vector<ModelPort> inputs;
  std::vector<ModelPort> outputs;
  std::string signature;                   // Empty if the file has none.
  Precision precision = Precision::kFull;  // The coarsest of its outputs.
  bool keeps_state = false;  // A run starts from what the last one left, as in a fused LSTM.

  // Sorts the nodes, and fills in each value's `producer` and `is_constant`, and passes precisions
  // on. Every index must be in range. Throws Error if that is no graph.
  void Link();
  [[nodiscard]] Precision PrecisionAt(size_t output) const {
    return values[outputs[output].value].precision;
  }
};

// A part of a graph that is to run as a model of its own.
struct Cut {
  std::vector<int> outputs;   // Each has a producer, whose own result it gets even if it is fed.
  std::map<int, Tensor> fed;  // It must cover the graph's inputs. Those that go unused are dropped.
};

struct CutExtent {
  std::vector<int> nodes;  // In order.
  std::vector<int> fed;
};
CutExtent ExtentOf(const ModelGraph& graph, const Cut& cut);

}  // namespace tfreplay
