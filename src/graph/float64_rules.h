// Decides which nodes can compute in float64 without changing what they mean, and changes their
// types. graph/float64_graph.h puts the Casts around the others.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/kernel_table.h"
#include "graph/op_table.h"

namespace tfreplay {

// The type of the floats that flow between the nodes of a graph or a function.
enum class Precision { kOwn, kFloat64 };

// float64 for float16, bfloat16 and float32, and complex128 for complex64. Any other type stays.
DType Widened(DType dtype);
// Widens an attr that holds a type or a list of types.
void WidenTypes(tf::AttrValue& value);

// The float64 copy of a function has this after its name.
constexpr std::string_view kFloat64Suffix = "_tfreplay_float64";

// The types of a node's inputs and outputs.
struct NodeTypes {
  std::vector<DType> inputs;
  std::vector<DType> outputs;
};

struct NodeWidening {
  enum class Arithmetic {
    kNone,  // The node computes no narrow floats, or must keep its types to keep its meaning.
    kWidened,
    kNarrow,  // TensorFlow cannot run it in float64.
  };

  NodeTypes before;
  NodeTypes after;
  Arithmetic arithmetic = Arithmetic::kNone;
};

// What it is given must outlive it.
class Float64Rules {
 public:
  // `functions` holds the functions as they were before widening.
  Float64Rules(const OpTable& ops, const KernelTable& kernels, const Graph& functions)
      : ops_(ops), kernels_(kernels), functions_(functions) {}

  // Variables and tensor lists outlast a function, so they become float64 whatever is `around`.
  NodeWidening Apply(tf::NodeDef& node, Precision around) const;

  // The op's definition, or the signature of the function that it names. Null if unknown.
  [[nodiscard]] const tf::OpDef* DefinitionOf(const tf::NodeDef& node) const;
  [[nodiscard]] NodeTypes TypesOf(const tf::NodeDef& node) const;
  // Invalid if the node is null, or has no such output.
  [[nodiscard]] DType OutputType(const tf::NodeDef* node, int slot) const;
  // Whether the node runs functions as a part of its own step, unlike a stage of a dataset.
  [[nodiscard]] bool Calls(const tf::NodeDef& node) const;

 private:
  void CallFloat64Copies(tf::NodeDef& node) const;
  // Changes the node only if TensorFlow has a kernel for the new types.
  bool TryTypes(tf::NodeDef& node, const tf::OpDef& op, DType (*change)(DType)) const;

  const OpTable& ops_;
  const KernelTable& kernels_;
  const Graph& functions_;
};

}  // namespace tfreplay
