// Builds the few nodes and eager ops that tfreplay adds on its own, such as those that read and
// assign variables.
#pragma once

#include <initializer_list>
#include <string>
#include <utility>

#include "graph/tf_messages.h"
#include "tfreplay/call.h"

namespace tfreplay {

using TypeAttrs = std::initializer_list<std::pair<const char*, DType>>;

tf::NodeDef& AddNode(tf::GraphDef& graph, const std::string& name, const std::string& op,
                     TypeAttrs types, std::initializer_list<std::string> inputs = {});

// An eager call of one op, whose first input is that handle.
Request OpOnHandle(const std::string& op, TypeAttrs types, HandleId handle);

// A variable, by the node that stands for it.
struct VariableNode {
  std::string name;
  DType dtype = DType::kInvalid;
  bool is_resource = false;
};

// Adds a node that assigns the tensor named `value`, whose shape need not match the variable's.
tf::NodeDef& AddAssignment(tf::GraphDef& graph, const std::string& name,
                           const VariableNode& variable, const std::string& value);
tf::NodeDef& AddRead(tf::GraphDef& graph, const std::string& name, const VariableNode& variable);

}  // namespace tfreplay
