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
  std::map<std::string, CostChange> changes;
  for (const auto& [costs, side] :
       {std::pair(&base, &CostChange::base_ns), std::pair(&own, &CostChange::own_ns)}) {
    for (const OpCost& cost : *costs) {
      CostChange& change = changes[cost.*key];
      change.name = cost.*key;
      if (key != &OpCost::op) change.op = cost.op;
      change.*side += cost.total_ns;
    }
  }
  return LargestFirst(std::move(changes), [](const CostChange& change) {
    return std::abs(change.own_ns - change.base_ns);
  });
}

}  // namespace

void OpTimes::Add(const StepTrace& trace) {
  // A GPU's executor only launches a kernel. The stream that runs it has the real time.
  std::map<std::pair<std::string_view, std::string_view>, double> totals, on_streams;
  for (const OpRun& run : trace.ops()) {
    if (run.OnlyWaits() || run.node == "_SOURCE") continue;
    if (trace.IsOfExecutor(run)) totals[{run.node, run.op}] += static_cast<double>(run.duration_ns);
    if (trace.devices()[run.device].ends_with("/stream:all"))
      on_streams[{run.node, run.op}] += static_cast<double>(run.duration_ns);
  }
  for (const auto& [key, total] : totals)
    by_node_and_op[{std::string(key.first), std::string(key.second)}].push_back(
        on_streams.contains(key) ? on_streams[key] : total);
  ++calls;
}

std::vector<OpCost> CostsByNode(
    const std::vector<std::pair<const OpTimes*, uint64_t>>& signatures) {
  std::map<std::pair<std::string, std::string>, OpCost> costs;
  for (const auto& [times, calls] : signatures) {
    for (const auto& [key, samples] : times->by_node_and_op) {
      const double median = Median(samples);
      // A node in a branch runs in only some calls.
      const double total =
          median * static_cast<double>(calls * samples.size()) / static_cast<double>(times->calls);
      OpCost& cost = costs.try_emplace(key, OpCost{key.first, key.second}).first->second;
      if (total > cost.total_ns) cost.median_ns = median;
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
