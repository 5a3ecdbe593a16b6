// Applies the rules of graph/float64_rules.h to the nodes of one graph or function, and puts a Cast
// wherever a node's type is not that of the tensors around it.
#pragma once

#include <string>
#include <unordered_map>

#include "graph/float64_rules.h"

namespace tfreplay {

// The tensors that took the place of others.
class NewNames {
 public:
  void Add(const std::string& tensor, std::string name) { names_[tensor] = std::move(name); }
  // The tensor itself if it has no new name.
  [[nodiscard]] std::string Of(const std::string& tensor) const;

 private:
  std::unordered_map<std::string, std::string> names_;
};

// Leaves the graph's functions alone. `names` has those of the graph's earlier parts, and gains
// this part's. If each node came after its inputs, as eager ops do, then each still does.
void WidenNodes(tf::GraphDef& part, const Float64Rules& rules, NewNames& names);

struct FunctionPrecision {
  Precision signature;
  Precision body;
};
void WidenFunction(tf::FunctionDef& function, const Float64Rules& rules,
                   FunctionPrecision precision);

}  // namespace tfreplay
