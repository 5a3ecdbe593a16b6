// The part of SessionGraph that finds races.
//
// A resource variable is read by the op that takes its handle. A reference variable is different:
// its "read" node only passes its memory on, and the ops that take that memory are its readers.
#include "hook/session_races.h"

#include <algorithm>
#include <utility>

#include "core/bit_rows.h"
#include "hook/session_graph.h"

namespace tfreplay::hook {

// Rows are the nodes that a call runs, with each after its inputs but for loops.
class SessionGraph::RaceFinder {
 public:
  RaceFinder(const SessionGraph& graph, const std::vector<Id>& wanted, std::set<Id> fed)
      : graph_(graph), fed_(std::move(fed)), rows_(graph.nodes_.size(), -1) {
    for (const Id id : wanted) AddWithInputs(id);
    for (int row = 0; row < std::ssize(ids_); ++row) {
      if (graph_.holders_.contains(ids_[row])) holder_rows_.push_back(row);
    }
  }

  std::shared_ptr<Races> Find(const std::vector<Id>& fetches) {
    // The search must not take much of the program's memory.
    constexpr size_t kMostBits = size_t{1} << 30;
    FindWrites();
    if (ids_.size() * std::max(holder_rows_.size(), writers_.size()) > kMostBits) return nullptr;
    const BitRows memory = FollowMemory();
    BitRows before(ids_.size(), writers_.size());
    for (int write = 0; const int row : writers_) before.Set(row, write++);
    BitRows after = before;
    std::vector<BitRows::Edge> edges = OrderingEdges();
    before.Spread(edges);
    std::ranges::reverse(edges);
    for (BitRows::Edge& edge : edges) std::swap(edge.first, edge.second);
    after.Spread(edges);

    std::map<int, std::set<int>> unordered;  // For each holder, rows.
    for (int row = 0; row < std::ssize(ids_); ++row) {
      for (const int holder : HoldersUsedBy(row, memory)) {
        const auto is_ordered = [&](int write) {
          return before.Has(row, write) || after.Has(row, write);
        };
        if (!std::ranges::all_of(writes_[holder], is_ordered)) unordered[holder].insert(row);
      }
    }
    // A fetched reference shows the variable as the call leaves it, so no kernel's order matters.
    for (const Id fetch : fetches) {
      for (const int holder : memory.Members(rows_[fetch])) {
        const auto is_before = [&](int write) { return before.Has(rows_[fetch], write); };
        if (!std::ranges::all_of(writes_[holder], is_before)) unordered.try_emplace(holder);
      }
    }
    return unordered.empty() ? nullptr : Describe(unordered, memory);
  }

 private:
  [[nodiscard]] const Node& NodeAt(int row) const { return graph_.nodes_[ids_[row]]; }
  [[nodiscard]] const Holder& HolderAt(int holder) const {
    return graph_.holders_.at(ids_[holder_rows_[holder]]);
  }

  void AddWithInputs(Id root) {
    constexpr int kOpen = -2;
    if (rows_[root] != -1) return;
    rows_[root] = kOpen;
    for (std::vector<std::pair<Id, size_t>> path = {{root, 0}}; !path.empty();) {
      const Id id = path.back().first;
      const std::vector<Id>& inputs = graph_.nodes_[id].inputs;
      if (const size_t next = path.back().second++; next == inputs.size()) {
        rows_[id] = static_cast<int>(ids_.size());
        ids_.push_back(id);
        path.pop_back();
      } else if (rows_[inputs[next]] == -1) {
        rows_[inputs[next]] = kOpen;
        path.emplace_back(inputs[next], 0);
      }
    }
  }

  // Nothing waits for a tensor that is fed. To cut its node's other edges too only adds turns.
  [[nodiscard]] std::vector<BitRows::Edge> OrderingEdges() const {
    std::vector<BitRows::Edge> edges;
    for (int row = 0; row < std::ssize(ids_); ++row) {
      for (const Id input : NodeAt(row).inputs) {
        if (!fed_.contains(input)) edges.emplace_back(rows_[input], row);
      }
    }
    return edges;
  }

  // For each row, the holders whose handle or memory its output may be.
  [[nodiscard]] BitRows FollowMemory() const {
    BitRows memory(ids_.size(), holder_rows_.size());
    for (int holder = 0; const int row : holder_rows_) memory.Set(row, holder++);
    std::vector<BitRows::Edge> edges;
    for (int row = 0; row < std::ssize(ids_); ++row) {
      const Node& node = NodeAt(row);
      if (node.passing == Passing::kNothing) continue;
      const uint32_t most = node.passing == Passing::kReference ? 1 : UINT32_MAX;
      for (uint32_t i = 0; i < std::min(node.data_inputs, most); ++i)
        edges.emplace_back(rows_[node.inputs[i]], row);
    }
    memory.Spread(edges);
    return memory;
  }

  void FindWrites() {
    writes_.resize(holder_rows_.size());
    for (int row = 0; row < std::ssize(ids_); ++row) {
      if (NodeAt(row).role < Role::kAssigns) continue;
      for (const Id written : graph_.HoldersWrittenBy(NodeAt(row))) {
        const auto holder = std::ranges::lower_bound(holder_rows_, rows_[written]);
        writes_[holder - holder_rows_.begin()].push_back(static_cast<int>(writers_.size()));
      }
      writers_.push_back(row);
    }
  }

  [[nodiscard]] bool Writes(int row, int holder) const {
    return std::ranges::any_of(writes_[holder], [&](int write) { return writers_[write] == row; });
  }

  [[nodiscard]] std::set<int> HoldersUsedBy(int row, const BitRows& memory) const {
    std::set<int> holders;
    const Node& node = NodeAt(row);
    for (uint32_t i = 0; i < node.data_inputs && node.passing != Passing::kOnly; ++i) {
      for (const int holder : memory.Members(rows_[node.inputs[i]])) holders.insert(holder);
    }
    return holders;
  }

  [[nodiscard]] std::shared_ptr<Races> Describe(const std::map<int, std::set<int>>& unordered,
                                                const BitRows& memory) const {
    auto races = std::make_shared<Races>();
    std::map<int, size_t> states;  // By holder. Two holders may share one state.
    for (const auto& [holder, rows] : unordered) {
      const std::string& name = HolderAt(holder).shared_name;
      states[holder] =
          std::ranges::find(races->states, name, &Races::State::name) - races->states.begin();
      if (states[holder] == races->states.size()) races->states.push_back({name});
    }
    for (const auto& [name, id] : graph_.ids_) {
      const int row = rows_[id];
      for (const int holder : memory.Members(row)) {
        if (!states.contains(holder)) continue;
        const bool is_handle = !HolderAt(holder).is_reference || row == holder_rows_[holder] ||
                               NodeAt(row).role == Role::kForwardsReference ||
                               NodeAt(row).passing == Passing::kReference;
        races->sources[name].push_back({states[holder], is_handle});
      }
      for (const int holder : row >= 0 ? HoldersUsedBy(row, memory) : std::set<int>()) {
        if (states.contains(holder))
          AddUser(name, row, holder, unordered.at(holder).contains(row), states[holder], *races);
      }
    }
    return races;
  }

  void AddUser(const std::string& name, int row, int holder, bool is_unordered, size_t raced,
               Races& races) const {
    const Node& node = NodeAt(row);
    const bool writes = Writes(row, holder);
    auto& [states, uses] = races.users[name];
    states.insert(raced);
    if (node.calls_function) races.callers.insert(name);
    if (writes || (is_unordered && !node.takes_only_shape)) uses.push_back({raced, writes});
    // Which memory a reader gets is decided outside any kernel if an assignment replaces it. Nor
    // can the memory be followed into a function.
    if (HolderAt(holder).is_reference &&
        ((writes && node.may_resize) || (is_unordered && node.calls_function)))
      races.states[raced].is_repeatable = false;
  }

  const SessionGraph& graph_;
  const std::set<Id> fed_;
  std::vector<int> rows_;  // By id. Negative for a node that does not run.
  std::vector<Id> ids_;    // By row.
  std::vector<int> holder_rows_;
  std::vector<int> writers_;              // Rows.
  std::vector<std::vector<int>> writes_;  // For each holder, places in `writers_`.
};

std::shared_ptr<Races> SessionGraph::RacesOf(const std::vector<std::string>& feeds,
                                             const std::vector<std::string>& fetches,
                                             const std::vector<std::string>& targets) {
  if (holders_.empty()) return nullptr;
  // A signature's nodes never change, so its races are kept as the graph grows.
  const auto [entry, is_new] = races_.try_emplace(KeyOf({&feeds, &fetches, &targets}));
  if (!is_new) return entry->second;
  std::vector<Id> fetched;
  fetched.reserve(fetches.size());
  for (const std::string& name : fetches) fetched.push_back(IdOf(name));
  std::vector<Id> wanted = fetched;
  for (const std::string& name : targets) wanted.push_back(IdOf(name));
  std::set<Id> fed;
  for (const std::string& name : feeds) fed.insert(IdOf(name));
  return entry->second = RaceFinder(*this, wanted, std::move(fed)).Find(fetched);
}

}  // namespace tfreplay::hook
