#include "model/interface.h"

#include <algorithm>
#include <set>

#include "core/assertion.h"
#include "core/op_names.h"
#include "graph/op_table.h"
#include "graph/tensor_name.h"
#include "proto/model.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

// A reference type is its value's type plus 100.
DType ValueType(int dtype) { return static_cast<DType>(dtype % 100); }

void AddSlots(const std::string& key, const tf::TensorInfo& info, std::vector<TensorSlot>& slots) {
  if (info.has_coo_sparse()) {
    const auto& sparse = info.coo_sparse();
    const int64_t rank = info.tensor_shape().unknown_rank() ? -1 : info.tensor_shape().dim_size();
    slots.push_back(
        {key + ".indices", sparse.indices_tensor_name(), DType::kInt64, Shape{-1, rank}});
    slots.push_back(
        {key + ".values", sparse.values_tensor_name(), ValueType(info.dtype()), Shape{-1}});
    slots.push_back(
        {key + ".dense_shape", sparse.dense_shape_tensor_name(), DType::kInt64, Shape{rank}});
  } else if (info.has_composite_tensor()) {
    for (int i = 0; const auto& part : info.composite_tensor().components())
      AddSlots(key + "." + std::to_string(i++), part, slots);
  } else {
    // Old exporters name a node with no output, and leave out the shape.
    slots.push_back({key, TensorName::Parse(info.name()).ToString(), ValueType(info.dtype()),
                     info.has_tensor_shape() ? ShapeOf(info.tensor_shape()) : std::nullopt});
  }
}

std::vector<TensorSlot> Slots(const google::protobuf::Map<std::string, tf::TensorInfo>& infos) {
  std::vector<TensorSlot> slots;
  for (const auto& [key, info] : infos) AddSlots(key, info, slots);
  std::ranges::sort(slots, {}, &TensorSlot::key);
  return slots;
}

bool LooksLikeResult(const tf::NodeDef& node) {
  const bool is_machinery = StartsWithOneOf(node.op(), {"Assign", "Apply", "Const", "Placeholder",
                                                        "Var", "IsVariable", "ControlTrigger"});
  return !HasNoOutputs(node.op()) && !is_machinery && !node.name().starts_with("save") &&
         !node.name().starts_with("gradients");
}

}  // namespace

bool HasNoOutputs(const std::string& op) {
  return (op.starts_with("Assign") && op.ends_with("VariableOp")) ||
         StartsWithOneOf(op, {"NoOp", "Assert", "Save", "MergeV2Checkpoints", "WriteFile",
                              "PrintV2", "ResourceApply", "ResourceScatter", "ResourceSparseApply",
                              "InitializeTable", "LookupTableImport", "LookupTableInsert",
                              "MakeIterator", "QueueEnqueue", "QueueClose"});
}

TensorSlot SlotOf(const tf::NodeDef& node, int output) {
  TFREPLAY_ASSERT(output >= 0);
  const std::string tensor = TensorName{node.name(), output}.ToString();
  TensorSlot slot{output == 0 ? node.name() : tensor, tensor};
  const bool is_input = node.op().starts_with("Placeholder");
  if (is_input || node.op() == "Const" || node.op() == "Identity") {
    const tf::AttrValue* type = FindAttr(node, node.op() == "Identity" ? "T" : "dtype");
    if (type != nullptr) slot.dtype = ValueType(type->type());
  }
  const tf::AttrValue* inferred = FindAttr(node, "_output_shapes");
  if (inferred != nullptr && output < inferred->list().shape_size()) {
    slot.shape = ShapeOf(inferred->list().shape(output));
  } else if (const tf::AttrValue* shape = FindAttr(node, "shape"); is_input && shape != nullptr) {
    slot.shape = ShapeOf(shape->shape());
  }
  return slot;
}

std::map<std::string, ModelSignature> SignaturesOf(const tf::MetaGraphDef& meta_graph) {
  std::map<std::string, ModelSignature> signatures;
  for (const auto& [name, definition] : meta_graph.signature_def()) {
    if (name.starts_with("__saved_model_")) continue;
    ModelSignature& signature =
        signatures[name] = {Slots(definition.inputs()), Slots(definition.outputs())};
    for (TensorSlot& input : signature.inputs) {
      const auto found = definition.defaults().find(input.key);
      if (found == definition.defaults().end()) continue;
      tf::TensorProto value = found->second;
      input.default_value = TakeTensor(value);
    }
  }
  return signatures;
}

ModelSignature GuessSignature(const tf::MetaGraphDef& meta_graph) {
  std::set<std::string_view> used;
  for (const tf::NodeDef& node : meta_graph.graph_def().node()) {
    for (const std::string& input : node.input()) used.insert(TensorName::Parse(input).node);
  }
  ModelSignature signature;
  for (const tf::NodeDef& node : meta_graph.graph_def().node()) {
    if (node.op() == "Placeholder" || node.op() == "PlaceholderV2")
      signature.inputs.push_back(SlotOf(node, 0));
    if (!used.contains(node.name()) && LooksLikeResult(node))
      signature.outputs.push_back(SlotOf(node, 0));
  }
  return signature;
}

}  // namespace tfreplay
