#include "graph/kernel_table.h"

#include <algorithm>

#include "core/proto_fields.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"

namespace tfreplay {

KernelTable::KernelTable(const std::string& kernel_list) {
  // Field numbers of KernelList, KernelDef and AttrConstraint.
  constexpr uint32_t kKernel = 1;
  constexpr uint32_t kOp = 1, kDevice = 2, kConstraint = 3, kLabel = 5;
  constexpr uint32_t kAttr = 1, kAllowed = 2;
  for (const std::string_view kernel : RepeatedField(kernel_list, kKernel)) {
    const std::string_view device = BytesField(kernel, kDevice);
    // A kernel with a label runs only for the nodes that ask for it, as oneDNN's rewrites do.
    if ((device != "CPU" && device != "DEFAULT") || !BytesField(kernel, kLabel).empty()) continue;
    AllowedTypes& types = kernels_.emplace(BytesField(kernel, kOp), AllowedTypes{})->second;
    for (const std::string_view constraint : RepeatedField(kernel, kConstraint)) {
      tf::AttrValue allowed;
      allowed.ParseFromString(std::string(BytesField(constraint, kAllowed)));
      types[std::string(BytesField(constraint, kAttr))] = {allowed.list().type().begin(),
                                                           allowed.list().type().end()};
    }
  }
}

bool KernelTable::Runs(const tf::NodeDef& node, const tf::OpDef& op) const {
  const auto is_met = [&](const AllowedTypes::value_type& constraint) {
    return std::ranges::all_of(TypesIn(AttrOrDefault(node, op, constraint.first)), [&](DType type) {
      return std::ranges::count(constraint.second, static_cast<int>(type)) > 0;
    });
  };
  const auto [first, last] = kernels_.equal_range(node.op());
  return std::any_of(
      first, last, [&](const auto& kernel) { return std::ranges::all_of(kernel.second, is_met); });
}

}  // namespace tfreplay
