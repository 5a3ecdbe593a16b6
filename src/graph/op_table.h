// Definitions of ops, by name.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "proto/graph.pb.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

class OpTable {
 public:
  OpTable() = default;
  explicit OpTable(const std::string& op_list) { Add(op_list); }

  // Adds a serialised OpList. What does not parse is left out.
  void Add(const std::string& op_list);
  [[nodiscard]] const tf::OpDef* Find(const std::string& op) const;

  // Removes the definitions that a serialised GraphDef uses, and returns them as an OpList. So a
  // run of graphs yields each definition once.
  std::string TakeUsedBy(const std::string& graph);

 private:
  std::unordered_map<std::string, tf::OpDef> ops_;
};

const tf::AttrValue* FindAttr(const tf::NodeDef& node, const std::string& name);
const tf::OpDef::AttrDef* FindAttrDef(const tf::OpDef& op, const std::string& name);

struct Port {
  DType dtype = DType::kInvalid;
  bool is_reference = false;

  // Whether it stands for some state, and not for a value.
  [[nodiscard]] bool is_handle() const { return is_reference || dtype == DType::kResource; }
};

// A node's inputs or outputs, with lists spelled out.
std::vector<Port> InputPorts(const tf::NodeDef& node, const tf::OpDef& op);
std::vector<Port> OutputPorts(const tf::NodeDef& node, const tf::OpDef& op);

// The slot at which the named output argument starts, or -1.
int FirstSlotOf(const tf::NodeDef& node, const tf::OpDef& op, std::string_view argument);

// Visits the nodes of a graph and those of its functions.
template <typename Visit>
void ForEachNode(tf::GraphDef& graph, const Visit& visit) {
  for (tf::NodeDef& node : *graph.mutable_node()) visit(node);
  if (!graph.has_library()) return;
  for (tf::FunctionDef& function : *graph.mutable_library()->mutable_function()) {
    for (tf::NodeDef& node : *function.mutable_node_def()) visit(node);
  }
}

}  // namespace tfreplay
