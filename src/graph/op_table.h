// Looks up OpDefs by name, and reads a node's attrs, inputs and outputs with their help.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/tf_messages.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

class OpTable {
 public:
  OpTable() = default;
  explicit OpTable(const std::string& op_list) { Add(op_list); }

  // Adds a serialised OpList, whose definitions replace any of the same name. A list that does not
  // parse is ignored.
  void Add(const std::string& op_list);
  [[nodiscard]] const tf::OpDef* Find(const std::string& op) const;

  // Removes the definitions that a serialised GraphDef uses, and returns them as an OpList. So a
  // series of graphs yields each definition once.
  std::string TakeUsedBy(const std::string& graph);

 private:
  std::unordered_map<std::string, std::shared_ptr<const tf::OpDef>> ops_;
};

const tf::AttrValue* FindAttr(const tf::NodeDef& node, const std::string& name);
const tf::OpDef_AttrDef* FindAttrDef(const tf::OpDef& op, const std::string& name);
// An empty value if the op has no such attr.
const tf::AttrValue& AttrOrDefault(const tf::NodeDef& node, const tf::OpDef& op,
                                   const std::string& name);
// The type or the list of types that an attr holds, if any.
std::vector<DType> TypesIn(const tf::AttrValue& value);

struct Port {
  DType dtype = DType::kInvalid;
  bool is_reference = false;

  // Whether the tensor refers to state, and is not a plain value.
  [[nodiscard]] bool is_handle() const { return is_reference || dtype == DType::kResource; }
};

// A node's inputs or outputs, with one Port for each element of a list.
std::vector<Port> InputPorts(const tf::NodeDef& node, const tf::OpDef& op);
std::vector<Port> OutputPorts(const tf::NodeDef& node, const tf::OpDef& op);

// The slot at which the named output argument starts, or -1.
int FirstSlotOf(const tf::NodeDef& node, const tf::OpDef& op, std::string_view argument);

// Visits the nodes of a graph and those of its functions.
void ForEachNode(tf::GraphDef& graph, const std::function<void(tf::NodeDef&)>& visit);

}  // namespace tfreplay
