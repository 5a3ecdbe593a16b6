#include "graph/op_table.h"

#include <algorithm>

#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

std::vector<Port> Ports(const tf::NodeDef& node, const tf::OpDef& op,
                        const google::protobuf::RepeatedPtrField<tf::OpDef::ArgDef>& arguments) {
  constexpr int64_t kLongestList = 1 << 20;
  std::vector<Port> ports;
  for (const auto& argument : arguments) {
    if (!argument.type_list_attr().empty()) {
      for (const int type : AttrOrDefault(node, op, argument.type_list_attr()).list().type()) {
        ports.push_back({static_cast<DType>(type), argument.is_ref()});
      }
      continue;
    }
    const auto type = argument.type_attr().empty()
                          ? argument.type()
                          : AttrOrDefault(node, op, argument.type_attr()).type();
    const int64_t count =
        argument.number_attr().empty() ? 1 : AttrOrDefault(node, op, argument.number_attr()).i();
    ports.insert(ports.end(), std::clamp<int64_t>(count, 0, kLongestList),
                 {static_cast<DType>(type), argument.is_ref()});
  }
  return ports;
}

}  // namespace

void OpTable::Add(const std::string& op_list) {
  const auto list = std::make_shared<tf::OpList>();
  if (!list->ParseFromString(op_list)) return;
  for (const tf::OpDef& op : list->op()) ops_[op.name()] = {list, &op};
}

const tf::OpDef* OpTable::Find(const std::string& op) const {
  const auto found = ops_.find(op);
  return found != ops_.end() ? found->second.get() : nullptr;
}

std::string OpTable::TakeUsedBy(const std::string& graph) {
  tf::GraphDef parsed;
  tf::OpList used;
  if (!parsed.ParseFromString(graph)) return "";
  ForEachNode(parsed, [&](const tf::NodeDef& node) {
    if (auto entry = ops_.extract(node.op())) *used.add_op() = *entry.mapped();
  });
  return used.SerializeAsString();
}

const tf::AttrValue* FindAttr(const tf::NodeDef& node, const std::string& name) {
  const auto found = node.attr().find(name);
  return found != node.attr().end() ? &found->second : nullptr;
}

const tf::OpDef::AttrDef* FindAttrDef(const tf::OpDef& op, const std::string& name) {
  for (const auto& attr : op.attr()) {
    if (attr.name() == name) return &attr;
  }
  return nullptr;
}

const tf::AttrValue& AttrOrDefault(const tf::NodeDef& node, const tf::OpDef& op,
                                   const std::string& name) {
  if (const tf::AttrValue* value = FindAttr(node, name)) return *value;
  const auto* definition = FindAttrDef(op, name);
  return definition != nullptr ? definition->default_value() : tf::AttrValue::default_instance();
}

std::vector<DType> TypesIn(const tf::AttrValue& value) {
  if (value.value_case() == tf::AttrValue::kType) return {static_cast<DType>(value.type())};
  std::vector<DType> types;
  for (const int type : value.list().type()) types.push_back(static_cast<DType>(type));
  return types;
}

std::vector<Port> InputPorts(const tf::NodeDef& node, const tf::OpDef& op) {
  return Ports(node, op, op.input_arg());
}

std::vector<Port> OutputPorts(const tf::NodeDef& node, const tf::OpDef& op) {
  return Ports(node, op, op.output_arg());
}

int FirstSlotOf(const tf::NodeDef& node, const tf::OpDef& op, std::string_view argument) {
  const auto& all = op.output_arg();
  const auto found =
      std::ranges::find_if(all, [&](const auto& one) { return one.name() == argument; });
  if (found == all.end()) return -1;
  return static_cast<int>(Ports(node, op, {all.begin(), found}).size());
}

void ForEachNode(tf::GraphDef& graph, const std::function<void(tf::NodeDef&)>& visit) {
  for (tf::NodeDef& node : *graph.mutable_node()) visit(node);
  if (!graph.has_library()) return;
  for (tf::FunctionDef& function : *graph.mutable_library()->mutable_function()) {
    for (tf::NodeDef& node : *function.mutable_node_def()) visit(node);
  }
}

}  // namespace tfreplay
