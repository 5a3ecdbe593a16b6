#include "graph/half_reach.h"

#include <map>
#include <set>

#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// Takes a control input too.
std::string_view NodeBehind(std::string_view input) {
  if (input.starts_with('^')) input.remove_prefix(1);
  return ProducerName(input);
}

class HalfReach {
 public:
  explicit HalfReach(RoleFinder& roles) : roles_(roles) {}

  void Add(const tf::NodeDef& node) {
    if (roles_.Of(node).arithmetic.half != DType::kInvalid) pending_.push_back(node.name());
    for (const std::string& input : node.input())
      readers_[NodeBehind(input)].push_back(node.name());
  }

  std::vector<int> ClearAmong(const std::vector<std::string>& outputs) {
    std::set<std::string_view> reached;
    while (!pending_.empty()) {
      const std::string_view node = pending_.back();
      pending_.pop_back();
      if (reached.insert(node).second)
        std::ranges::copy(readers_[node], std::back_inserter(pending_));
    }
    std::vector<int> clear;
    for (int i = 0; i < std::ssize(outputs); ++i) {
      if (!reached.contains(NodeBehind(outputs[i]))) clear.push_back(i);
    }
    return clear;
  }

 private:
  RoleFinder& roles_;
  std::vector<std::string_view> pending_;
  std::map<std::string_view, std::vector<std::string_view>> readers_;
};

}  // namespace

void MarkHalfReach(RoleFinder& roles, const Signature& signature, Effects& effects) {
  if (effects.arithmetic.half == DType::kInvalid) return;
  HalfReach reach(roles);
  for (const Subgraph::Node& node : Prune(roles.graph(), signature).nodes)
    reach.Add(*node.definition);
  effects.outputs_clear_of_half = reach.ClearAmong(signature.fetches);
}

void MarkHalfReach(RoleFinder& roles, const tf::FunctionDef& function, Effects& effects) {
  if (effects.arithmetic.half == DType::kInvalid) return;
  HalfReach reach(roles);
  for (const tf::NodeDef& node : function.node_def()) reach.Add(node);
  std::vector<std::string> outputs;
  for (const auto& output : function.signature().output_arg()) {
    const auto found = function.ret().find(output.name());
    outputs.push_back(found != function.ret().end() ? found->second : "");
  }
  effects.outputs_clear_of_half = reach.ClearAmong(outputs);
}

void MarkHalfReach(RoleFinder& roles, const tf::GraphDef& stretch,
                   const std::vector<std::string>& fetches, Effects& effects) {
  if (effects.arithmetic.half == DType::kInvalid) return;
  HalfReach reach(roles);
  for (const tf::NodeDef& node : stretch.node()) reach.Add(node);
  effects.outputs_clear_of_half = reach.ClearAmong(fetches);
}

}  // namespace tfreplay
