#include "explain/node_runs.h"

#include "base/text.h"
#include "core/dtype.h"
#include "core/op_names.h"

namespace tfreplay {
namespace {

// Inlining and lowering add parts such as "/_12", which differ from setup to setup.
std::string WithoutSerials(std::string_view name) {
  std::vector<std::string> parts = Split(name, '/');
  std::erase_if(parts, [](const std::string& part) {
    return part.starts_with('_') && ParseNumber<uint64_t>(std::string_view(part).substr(1));
  });
  return Join(parts, "/");
}

std::string LastPart(const std::string& input) {
  const std::string name = WithoutSerials(input.substr(0, input.find(':')));
  return name.substr(name.rfind('/') + 1);
}

std::vector<std::string> InputNames(const tf::NodeDef& node) {
  std::vector<std::string> names;
  for (const std::string& input : node.input()) {
    if (!input.starts_with('^')) names.push_back(LastPart(input));
  }
  std::ranges::sort(names);  // Grappler orders those of a sum.
  return names;
}

// Such a kernel only carries a value, and may have the name of a node that works.
bool IsPlumbing(const tf::NodeDef& kernel) {
  return IsOneOf(kernel.op(), {"_Arg", "_DeviceArg", "_Retval", "_DeviceRetval", "_Send", "_Recv",
                               "_HostSend", "_HostRecv", "NoOp"}) ||
         kernel.name().starts_with("Func/");
}

class NameIndex {
 public:
  explicit NameIndex(const FlatGraph& graph) : graph_(graph) {
    for (int i = 0; i < std::ssize(graph.nodes); ++i) {
      const FlatGraph::Node& node = graph.nodes[i];
      if (node.path.empty() || node.kind == FlatGraph::Kind::kFeed) continue;
      // A function that was not inlined lacks its callers' part of the path.
      const std::string path = WithoutSerials(node.path);
      const size_t own =
          node.definition != nullptr ? WithoutSerials(node.definition->name()).size() : path.size();
      exact_[path].push_back(i);
      for (size_t start = 0; start + own <= path.size(); ++start) {
        if (start == 0 || path[start - 1] == '/') endings_[path.substr(start)].push_back(i);
      }
    }
  }

  // `is_unique` says that no other kernel has its name.
  [[nodiscard]] std::vector<int> Find(const tf::NodeDef& kernel, bool is_unique) const {
    std::string name = WithoutSerials(kernel.name());
    // A row of unary ops becomes one kernel, which is named after the last.
    if (kernel.op() == "_UnaryOpsComposition") name.resize(std::min(name.size(), name.rfind('/')));
    // TensorFlow adds this to a node that has the name of one of its function's outputs.
    if (!endings_.contains(name) && name.ends_with("_0")) name.resize(name.size() - 2);
    if (is_unique && exact_.contains(name)) return exact_.at(name);
    if (!endings_.contains(name)) return {};
    std::vector<int> nodes = endings_.at(name);
    Prefer(nodes, [&](const tf::NodeDef& node) { return node.op() == kernel.op(); });
    Prefer(nodes, [&](const tf::NodeDef& node) { return InputNames(node) == InputNames(kernel); });
    return nodes;
  }

 private:
  template <typename Test>
  void Prefer(std::vector<int>& nodes, const Test& test) const {
    const auto fails = [&](int node) {
      return graph_.nodes[node].definition == nullptr || !test(*graph_.nodes[node].definition);
    };
    if (!std::ranges::all_of(nodes, fails)) std::erase_if(nodes, fails);
  }

  const FlatGraph& graph_;
  std::unordered_map<std::string, std::vector<int>> exact_;
  std::unordered_map<std::string, std::vector<int>> endings_;
};

}  // namespace

bool IsFoldedSum(const KernelRun& run) {
  const TappedValue* value = run.OutputAt(0);
  return run.kernel->op() == "Const" && value != nullptr && IsFloating(value->type->dtype());
}

bool RunsCluster(const tf::NodeDef& kernel) {
  return IsOneOf(kernel.op(), {"_XlaRun", "XlaLaunch"});
}

bool AreAlike(const tf::NodeDef& kernel, const tf::NodeDef& other) {
  return kernel.op() == other.op() && InputNames(kernel) == InputNames(other);
}

NodeRuns::NodeRuns(const FlatGraph& graph, const KernelLog& log)
    : log_(log), runs_(graph.nodes.size()), is_shared_(graph.nodes.size()) {
  const NameIndex index(graph);
  std::unordered_map<std::string, int> uses;
  for (const tf::NodeDef& kernel : log.kernels)
    uses[WithoutSerials(kernel.name())] += IsPlumbing(kernel) ? 0 : 1;
  for (const tf::NodeDef& kernel : log.kernels) {
    has_clusters_ |= RunsCluster(kernel);
    if (IsPlumbing(kernel)) continue;
    const std::vector<int>& nodes = nodes_[&kernel] =
        index.Find(kernel, uses[WithoutSerials(kernel.name())] == 1);
    for (const int node : nodes) is_shared_[node] = is_shared_[node] || nodes.size() > 1;
  }
  for (const KernelRun& run : log.runs) {
    for (const int node : NodesOf(run)) runs_[node].push_back(&run);
  }
}

std::span<const int> NodeRuns::NodesOf(const KernelRun& run) const {
  const auto found = nodes_.find(run.kernel);
  return found != nodes_.end() ? std::span(found->second) : std::span<const int>();
}

}  // namespace tfreplay
