#include "graph/arithmetic.h"

#include "core/dtype.h"
#include "core/op_names.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

DType TypeIn(const tf::NodeDef& node, const char* name) {
  const tf::AttrValue* value = FindAttr(node, name);
  return value != nullptr ? static_cast<DType>(value->type()) : DType::kInvalid;
}

bool HasThreshold(std::string_view op) {
  return StartsWithOneOf(op, {"ReluGrad",
                              "Relu6Grad",
                              "LeakyReluGrad",
                              "SeluGrad",
                              "MaxPoolGrad",
                              "MaxPool3DGrad",
                              "MaxPoolWithArgmax",
                              "Greater",
                              "Less",
                              "Equal",
                              "NotEqual",
                              "ArgM",
                              "TopK",
                              "InTopK",
                              "Sign",
                              "Floor",
                              "Ceil",
                              "Round",
                              "Rint",
                              "Bucketize",
                              "LowerBound",
                              "UpperBound",
                              "Histogram",
                              "FakeQuant",
                              "Quantize",
                              "NonMaxSuppression",
                              "CombinedNonMaxSuppression",
                              "Multinomial",
                              "StatelessMultinomial",
                              "CTCGreedy",
                              "CTCBeam"});
}

}  // namespace

Arithmetic ArithmeticOf(const tf::NodeDef& node) {
  const std::string& op = node.op();
  if (op == "Cast") {
    const DType from = TypeIn(node, "SrcT");
    const bool to_float = IsFloating(TypeIn(node, "DstT"));
    return {.half = to_float && ResolutionOf(from).is_half() ? from : DType::kInvalid,
            .jumps = !to_float && IsFloating(from)};
  }
  // Some of these ops take nothing but floats, and have no attr for that.
  const auto takes_floats = [&] {
    return IsFloating(TypeIn(node, "T")) || FindAttr(node, "T") == nullptr ||
           op.starts_with("InTopK") || op.starts_with("Quantize");
  };
  return {.jumps = HasThreshold(op) && takes_floats(),
          .loops = IsOneOf(op, {"While", "StatelessWhile", "For", "LoopCond", "ReduceDataset"})};
}

}  // namespace tfreplay
