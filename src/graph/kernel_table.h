// Tells which types a TensorFlow has CPU kernels for. An OpDef often allows types that no kernel
// takes.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/tf_messages.h"

namespace tfreplay {

class KernelTable {
 public:
  // Takes a serialised KernelList.
  explicit KernelTable(const std::string& kernel_list);

  // Whether a CPU kernel takes the node's types. `op` gives those that the node leaves out.
  [[nodiscard]] bool Runs(const tf::NodeDef& node, const tf::OpDef& op) const;

 private:
  using AllowedTypes = std::map<std::string, std::vector<int>>;  // By attr.

  std::unordered_multimap<std::string, AllowedTypes> kernels_;
};

}  // namespace tfreplay
