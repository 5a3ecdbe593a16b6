#include "measure/op_costs.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include "measure/statistics.h"

namespace tfreplay {
namespace {

template <typename Key, typename Value, typename Size>
std::vector<Value> LargestFirst(std::map<Key, Value> entries, const Size& size) {
  std::vector<Value> values;
  values.reserve(entries.size());
  for (auto& [key, value] : entries) values.push_back(std::move(value));
  std::ranges::stable_sort(values, std::greater(), size);
  return values;
}

void AddTo(std::map<std::string, GroupCost>& groups, const std::string& name, const OpCost& cost) {
  GroupCost& group = groups.try_emplace(name, GroupCost{name}).first->second;
  ++group.nodes;
  group.total_ns += cost.total_ns;
}

std::vector<CostChange> Changes(const std::vector<OpCost>& base, const std::vector<OpCost>& own,
                                std::string OpCost::*key) {
  std::map<std::pair<std::string, std::string>, CostChange> changes;
  for (const auto& [costs, side] :
       {std::pair(&base, &CostChange::base_ns), std::pair(&own, &CostChange::own_ns)}) {
    for (const OpCost& cost : *costs) {
      const bool by_node = key != &OpCost::op;
      CostChange& change = changes[{cost.*key, by_node ? cost.owner : ""}];
      change.name = cost.*key;
      if (by_node) std::tie(change.op, change.owner) = std::tie(cost.op, cost.owner);
      change.*side += cost.total_ns;
    }
  }
  return LargestFirst(std::move(changes), [](const CostChange& change) {
    return std::abs(change.own_ns - change.base_ns);
  });
}

}  // namespace

void OpTimes::Add(const StepTrace& trace, Use use) {
  constexpr size_t kMostSamples = 101;
  // A GPU's executor only launches a kernel. The stream that runs it has the real time.
  std::map<std::pair<std::string_view, std::string_view>, double> totals, on_streams;
  for (const OpRun& run : trace.ops()) {
    if (run.OnlyWaits() || run.node == "_SOURCE") continue;
    if (trace.IsOfExecutor(run)) totals[{run.node, run.op}] += static_cast<double>(run.duration_ns);
    if (trace.devices()[run.device].ends_with("/stream:all"))
      on_streams[{run.node, run.op}] += static_cast<double>(run.duration_ns);
  }
  for (const auto& [key, total] : totals) {
    Node& node = by_node_and_op[{std::string(key.first), std::string(key.second)}];
    const double time = on_streams.contains(key) ? on_streams[key] : total;
    if (node.first_samples.size() < kMostSamples) node.first_samples.push_back(time);
    if (use == Use::kCall) node.total_ns += time;
  }
  calls += use == Use::kCall ? 1 : 0;
}

double OpTimes::TotalNs(uint64_t all_calls) const {
  double total = 0;
  for (const auto& [key, node] : by_node_and_op)
    total += node.total_ns * static_cast<double>(all_calls) / static_cast<double>(calls);
  return total;
}

std::vector<OpCost> CostsByNode(const std::vector<SignatureOps>& signatures) {
  std::map<std::tuple<std::string, std::string, std::string>, OpCost> costs;
  for (const auto& [times, calls, owner] : signatures) {
    for (const auto& [key, node] : times->by_node_and_op) {
      const double total =
          node.total_ns * static_cast<double>(calls) / static_cast<double>(times->calls);
      OpCost& cost = costs
                         .try_emplace({key.first, key.second, owner},
                                      OpCost{.node = key.first, .op = key.second, .owner = owner})
                         .first->second;
      if (total >= cost.total_ns) cost.median_ns = Median(node.first_samples);
      cost.total_ns += total;
    }
  }
  return LargestFirst(std::move(costs), &OpCost::total_ns);
}

std::vector<GroupCost> CostsByType(const std::vector<OpCost>& costs) {
  std::map<std::string, GroupCost> groups;
  for (const OpCost& cost : costs) AddTo(groups, cost.op, cost);
  return LargestFirst(std::move(groups), &GroupCost::total_ns);
}

std::vector<GroupCost> CostsByScope(const std::vector<OpCost>& costs) {
  std::map<std::string, GroupCost> scopes;
  for (const OpCost& cost : costs) {
    for (size_t end = 0; (end = cost.node.find('/', end + 1)) != std::string::npos;)
      AddTo(scopes, cost.node.substr(0, end), cost);
  }
  // From the end, since a parent comes before its children.
  for (auto scope = scopes.end(); scope != scopes.begin();) {
    const std::string& name = (--scope)->first;
    const auto parent = scopes.find(name.substr(0, name.rfind('/')));
    if (parent != scopes.end() && parent != scope && parent->second.nodes == scope->second.nodes)
      scope = scopes.erase(scope);
  }
  return LargestFirst(std::move(scopes), &GroupCost::total_ns);
}

std::vector<CostChange> ChangesByNode(const std::vector<OpCost>& base,
                                      const std::vector<OpCost>& own) {
  return Changes(base, own, &OpCost::node);
}

std::vector<CostChange> ChangesByType(const std::vector<OpCost>& base,
                                      const std::vector<OpCost>& own) {
  return Changes(base, own, &OpCost::op);
}

std::vector<OpCost> CriticalPath(const StepTrace& trace) {
  constexpr size_t kNone = SIZE_MAX;
  const std::deque<OpRun>& ops = trace.ops();
  const auto own_time = [&](size_t op) {
    return ops[op].OnlyWaits() || !trace.IsOfExecutor(ops[op]) ? 0 : ops[op].duration_ns;
  };
  std::vector<int64_t> length(ops.size());
  for (size_t op = 0; op < ops.size(); ++op) length[op] = own_time(op);
  std::vector<size_t> previous(ops.size(), kNone);
  ForEachEdge(trace, [&](size_t from, size_t to, const TensorName& /*tensor*/) {
    if (length[from] + own_time(to) <= length[to]) return;
    length[to] = length[from] + own_time(to);
    previous[to] = from;
  });

  std::vector<OpCost> path;
  for (size_t op = ops.empty() ? kNone : std::ranges::max_element(length) - length.begin();
       op != kNone; op = previous[op]) {
    const auto time = static_cast<double>(own_time(op));
    path.push_back({std::string(ops[op].node), std::string(ops[op].op), time, time});
  }
  std::ranges::reverse(path);
  return path;
}

}  // namespace tfreplay
