#include "graph/effects.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/assertion.h"
#include "core/bit_rows.h"
#include "core/dtype.h"
#include "core/op_names.h"
#include "graph/op_roles.h"
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

using Kind = Influence::Kind;

bool IsIterator(const std::string& op) {
  return op == "Iterator" || op == "IteratorV2" || op == "OneShotIterator" ||
         op == "MultiDeviceIterator";
}

bool IsTableExport(const Graph& graph, const Signature& signature) {
  const tf::NodeDef* node =
      signature.targets.size() == 1 ? graph.FindNode(signature.targets.front()) : nullptr;
  return node != nullptr && IsOneOf(node->op(), {"LookupTableExport"}) && node->input_size() == 1 &&
         signature.fetches == TableExport(node->name()).fetches;
}

// Works in steps. It finds the node at which each influence enters, the state behind each handle,
// the nodes that write state, and the races. Then it propagates the influences to the fetches and
// the writes.
class EffectFinder {
 public:
  EffectFinder(RoleFinder& finder, const Signature& signature)
      : finder_(finder),
        subgraph_(Prune(finder.graph(), signature)),
        size_(static_cast<int>(subgraph_.nodes.size())) {
    effects_.exports_table = IsTableExport(finder.graph(), signature);
    for (int node = 0; node < size_; ++node) Classify(node);
    const BitRows handles = FollowHandles();
    for (int node = 0; node < size_; ++node) FindWrites(node, handles);
    FindUnorderedUses(handles);
    Conclude(FollowValues());
    for (const auto* names : {&signature.fetches, &signature.targets}) {
      for (const std::string& name : *names)
        effects_.is_settled &= finder.graph().FindNode(TensorName::Parse(name).node) != nullptr;
    }
  }

  Effects Take() { return std::move(effects_); }

 private:
  struct Use {
    int node;
    int influence;
  };

  [[nodiscard]] const tf::NodeDef& Definition(int node) const {
    return *subgraph_.nodes[node].definition;
  }

  int Enter(int node, Kind kind, const std::string& name, const std::string& op) {
    const auto [entry, is_new] =
        known_.try_emplace({kind, name}, static_cast<int>(effects_.influences.size()));
    if (is_new) effects_.influences.push_back({kind, name, op});
    entries_.push_back({node, entry->second});
    return entry->second;
  }

  void Classify(int node) {
    TFREPLAY_ASSERT(std::ssize(roles_) == node);
    const tf::NodeDef& definition = Definition(node);
    Roles& roles = roles_.emplace_back(finder_.Of(definition));
    if (effects_.exports_table && IsOneOf(definition.op(), {"LookupTableExport"}))
      roles.sloppy = nullptr;
    for (const Influence& influence : effects_.Include(roles))
      Enter(node, influence.kind, influence.name, influence.op);
    if (roles.reads_files || roles.writes_files) {
      const int files = Enter(node, Kind::kFiles, "files", definition.op());
      if (roles.writes_files) writes_.push_back({node, files});
    }
    ClassifyState(node, roles);
  }

  void ClassifyState(int node, const Roles& roles) {
    const tf::NodeDef& definition = Definition(node);
    const std::string& op = definition.op();
    const auto add_holder = [&](const tf::NodeDef& holder) {
      // Each run makes a new anonymous table.
      const Kind kind =
          holder.op().starts_with("AnonymousMutable") ? Kind::kTemporary : KindOfState(holder);
      const int state = Enter(node, kind, SharedName(holder), holder.op());
      holders_.push_back({node, state});
      effects_.influences[state].label = holder.name();
      effects_.influences[state].dtype = DTypeOfVariable(holder);
    };
    if (op.find("IteratorFromStringHandle") != std::string::npos) {
      // The handle is a fed string, so it may name any of them.
      effects_.is_settled = false;
      for (const auto& other : finder_.graph().nodes()) {
        if (IsIterator(other->op())) add_holder(*other);
      }
    } else if (roles.makes_state) {
      add_holder(definition);
    }
    // Some state has no handle: random counters, staging areas, session tensors, and whatever a
    // function makes for itself.
    const bool is_staging = roles.may_block && FindAttr(definition, "shared_name") != nullptr;
    if (roles.counts_random || is_staging || (roles.makes_state && roles.changes_handles)) {
      Kind kind = is_staging ? Kind::kQueue : Kind::kOtherState;
      if (roles.counts_random && !roles.makes_state && !is_staging) kind = Kind::kRandomCounter;
      writes_.push_back({node, Enter(node, kind, SharedName(definition), op)});
    } else if (op.starts_with("GetSession")) {
      const int tensors = Enter(node, Kind::kOtherState, "session tensors", op);
      if (op != "GetSessionTensor") writes_.push_back({node, tensors});
    }
  }

  [[nodiscard]] std::vector<Port> Ports(int node, decltype(InputPorts) which) const {
    const tf::OpDef* op = finder_.DefinitionOf(Definition(node));
    return op != nullptr ? which(Definition(node), *op) : std::vector<Port>{};
  }

  // The inputs that the op takes as handles.
  [[nodiscard]] std::vector<int> HandleInputs(int node) const {
    const std::vector<Port> ports = Ports(node, InputPorts);
    const std::vector<int>& inputs = subgraph_.nodes[node].inputs;
    std::vector<int> found;
    for (size_t i = 0; i < std::min(ports.size(), inputs.size()); ++i) {
      if (ports[i].is_handle()) found.push_back(inputs[i]);
    }
    return found;
  }

  // For each node, the state that its output may stand for or share memory with.
  [[nodiscard]] BitRows FollowHandles() const {
    BitRows handles(size_, effects_.influences.size());
    for (const Use& holder : holders_) handles.Set(holder.node, holder.influence);
    std::vector<BitRows::Edge> edges;
    for (int node = 0; node < size_; ++node) {
      if (OnlyForwards(Definition(node).op())) {
        AddEdges(subgraph_.nodes[node].inputs, node, edges);
      } else if (std::ranges::any_of(Ports(node, OutputPorts), &Port::is_handle)) {
        AddEdges(HandleInputs(node), node, edges);
      }
    }
    handles.Spread(edges);
    return handles;
  }

  void FindWrites(int node, const BitRows& handles) {
    if (!roles_[node].changes_handles) return;
    for (const int input : HandleInputs(node)) {
      for (const int state : handles.Members(input)) writes_.push_back({node, state});
    }
  }

  // A use of some state that is neither before nor after a write to it is a race within the call.
  void FindUnorderedUses(const BitRows& handles) {
    BitRows before(size_, writes_.size());
    std::multimap<int, int> writes_by_state;
    for (int write = 0; const Use& use : writes_) {
      if (effects_.influences[use.influence].is_state())
        writes_by_state.emplace(use.influence, write);
      before.Set(use.node, write++);
    }
    BitRows after = before;
    std::vector<BitRows::Edge> edges;
    for (int node = 0; node < size_; ++node) {
      AddEdges(subgraph_.nodes[node].inputs, node, edges);
      AddEdges(subgraph_.nodes[node].controls, node, edges);
    }
    before.Spread(edges);
    std::ranges::reverse(edges);
    for (BitRows::Edge& edge : edges) std::swap(edge.first, edge.second);
    after.Spread(edges);

    const auto check = [&](int node, int holder, const auto& is_ordered) {
      for (const int state : handles.Members(holder)) {
        const auto [first, last] = writes_by_state.equal_range(state);
        if (std::any_of(first, last,
                        [&](const auto& entry) { return !is_ordered(entry.second); })) {
          const Influence raced = effects_.influences[state];
          const int race = Enter(node, Kind::kUnordered, raced.name, raced.op);
          effects_.influences[race].raced = raced.kind;
        }
      }
    };
    for (int node = 0; node < size_; ++node) {
      if (OnlyForwards(Definition(node).op())) continue;
      for (const int input : subgraph_.nodes[node].inputs) {
        check(node, input,
              [&](int write) { return before.Has(node, write) || after.Has(node, write); });
      }
    }
    // Fetching a reference shows whatever the variable holds by then.
    for (size_t i = 0; i < subgraph_.fetches.size(); ++i) {
      const int fetch = subgraph_.fetches[i];
      check(size_ + static_cast<int>(i), fetch,
            [&](int write) { return before.Has(fetch, write); });
      NoteFetchedValue(BehindIdentities(fetch), handles, before);
    }
  }

  void NoteFetchedValue(int node, const BitRows& handles, const BitRows& before) {
    if (node == Subgraph::kOutside ||
        !IsOneOf(Definition(node).op(), {"ReadVariableOp", "Assign", "AssignAdd", "AssignSub"}))
      return;
    const std::vector<int> inputs = HandleInputs(node);
    const bool is_known = inputs.size() == 1 && inputs[0] != Subgraph::kOutside;
    const std::vector<int> states = is_known ? handles.Members(inputs[0]) : std::vector<int>{};
    if (states.size() != 1) return;
    for (int write = 0; write < std::ssize(writes_); ++write) {
      if (writes_[write].influence == states[0] && !before.Has(node, write)) return;
    }
    fetched_states_.insert(states[0]);
  }

  // Returns the influences that reach each row. The rows are the nodes, then the fetches, then one
  // for each influence. Through that last kind, a write to some state reaches the state's readers.
  [[nodiscard]] BitRows FollowValues() const {
    const int first_state_row = size_ + static_cast<int>(subgraph_.fetches.size());
    BitRows values(first_state_row + effects_.influences.size(), effects_.influences.size());
    std::vector<BitRows::Edge> edges;
    for (const Use& entry : entries_) {
      values.Set(entry.node, entry.influence);
      edges.emplace_back(first_state_row + entry.influence, entry.node);
    }
    for (int node = 0; node < size_; ++node) {
      AddEdges(subgraph_.nodes[node].inputs, node, edges);
      for (const int control : subgraph_.nodes[node].controls) {
        if (Decides(control)) edges.emplace_back(control, node);
      }
    }
    for (int row = size_; const int fetch : subgraph_.fetches) AddEdges({fetch}, row++, edges);
    for (const Use& write : writes_)
      edges.emplace_back(write.node, first_state_row + write.influence);
    values.Spread(edges);
    return values;
  }

  void Conclude(const BitRows& values) {
    for (int row = size_; const int fetch : subgraph_.fetches) {
      effects_.outputs.push_back({values.Members(row++), RoleOfOutput(OriginOf(fetch))});
      effects_.yields_handles |=
          effects_.outputs.back().role == OutputRole::kHandle ||
          (fetch != Subgraph::kOutside &&
           std::ranges::count(Ports(fetch, OutputPorts), DType::kResource, &Port::dtype) > 0);
    }
    std::map<int, int> writer_counts;
    for (const Use& write : writes_) ++writer_counts[write.influence];
    std::map<int, bool> restoring;
    for (const auto& [node, state] : writes_) {
      if (!effects_.influences[state].is_state()) continue;
      if (!restoring.contains(node)) restoring[node] = finder_.OnlyRestores(Definition(node));
      effects_.saved.all_are_unseen |=
          effects_.saved.any && effects_.influences[state].kind <= Kind::kMutableTable;
      // Only a direct, sole assignment surely runs: one under a condition goes through a Switch.
      const std::vector<int>& inputs = subgraph_.nodes[node].inputs;
      const bool replaces = ReplacesValue(Definition(node).op()) && writer_counts[state] == 1 &&
                            inputs.size() == 2 && inputs[0] != Subgraph::kOutside &&
                            roles_[inputs[0]].makes_state;
      effects_.writes.push_back({state, values.Members(replaces ? inputs[1] : node), replaces,
                                 Definition(node).op() == "MakeIterator"});
      effects_.writes.back().is_fetched = fetched_states_.contains(state);
      effects_.writes.back().only_restores = restoring[node];
    }
  }

  // kOutside if they lead to a feed, or round in a circle.
  [[nodiscard]] int BehindIdentities(int node) const {
    for (int steps = 0; node != Subgraph::kOutside && steps < size_; ++steps) {
      if (Definition(node).op() != "Identity" || subgraph_.nodes[node].inputs.empty()) return node;
      node = subgraph_.nodes[node].inputs.front();
    }
    return Subgraph::kOutside;
  }

  // The op behind any Identity nodes.
  [[nodiscard]] std::string_view OriginOf(int node) const {
    const int origin = BehindIdentities(node);
    return origin != Subgraph::kOutside ? std::string_view(Definition(origin).op()) : "";
  }

  // Whether a control edge from this node carries a condition. A branch's constants depend on the
  // condition through such an edge alone.
  [[nodiscard]] bool Decides(int node) const {
    const std::string_view op = OriginOf(node);
    return op.ends_with("Switch") || op == "_SwitchN" || op == "Merge" || op == "LoopCond";
  }

  static void AddEdges(const std::vector<int>& sources, int to, std::vector<BitRows::Edge>& edges) {
    for (const int from : sources) {
      if (from != Subgraph::kOutside) edges.emplace_back(from, to);
    }
  }

  RoleFinder& finder_;
  const Subgraph subgraph_;
  const int size_;
  std::vector<Roles> roles_;
  std::map<std::pair<Kind, std::string>, int> known_;
  std::vector<Use> entries_;  // Where each influence enters.
  std::vector<Use> holders_;  // Where each handle starts.
  std::vector<Use> writes_;
  std::set<int> fetched_states_;
  Effects effects_;
};

}  // namespace

std::vector<Influence> Effects::Include(const Roles& roles) {
  may_block |= roles.may_block;
  streams_files |= roles.streams_files;
  uses_files |= roles.reads_files || roles.writes_files;
  saved.Include(roles.saved);
  arithmetic.Include(roles.arithmetic);
  takes_values |= roles.takes_values;
  builds_pipeline |= roles.builds_pipeline;
  assigns |= roles.assigns;
  updates_hidden_state |= roles.updates_hidden_state;
  std::vector<Influence> found;
  for (const auto& [culprit, kind] :
       {std::pair(roles.unseeded, Kind::kUnseeded), std::pair(roles.clock, Kind::kClock),
        std::pair(roles.sloppy, Kind::kSloppy), std::pair(roles.counts_cores, Kind::kCores),
        std::pair(roles.pipeline, Kind::kPipeline),
        std::pair(roles.compiled_random, Kind::kCompiledRandom),
        std::pair(roles.network, Kind::kNetwork), std::pair(roles.collective, Kind::kCollective),
        std::pair(roles.untapped_collective, Kind::kUntappedCollective),
        std::pair(roles.service, Kind::kService),
        std::pair(roles.remote_call, Kind::kRemoteCall)}) {
    if (culprit != nullptr) found.push_back({kind, culprit->name(), culprit->op()});
  }
  return found;
}

std::string SharedName(const tf::NodeDef& node) {
  const tf::AttrValue* shared = FindAttr(node, "shared_name");
  return shared != nullptr && !shared->s().empty() ? shared->s() : node.name();
}

DType DTypeOfVariable(const tf::NodeDef& node) {
  const tf::AttrValue* dtype = node.op().starts_with("Var") ? FindAttr(node, "dtype") : nullptr;
  return dtype != nullptr ? static_cast<DType>(dtype->type()) : DType::kInvalid;
}

Kind KindOfState(const tf::NodeDef& node) {
  const std::string& op = node.op();
  if (StartsWithOneOf(op, {"TensorArray", "Stack", "TemporaryVariable"})) return Kind::kTemporary;
  if (const DType dtype = DTypeOfVariable(node); dtype != DType::kInvalid)
    return IsFloating(dtype) ? Kind::kFloatVariable : Kind::kOtherVariable;
  const auto mentions = [&](const char* word) { return op.find(word) != std::string::npos; };
  if (mentions("Iterator")) return Kind::kIterator;
  if (mentions("Queue") || mentions("Reader") || mentions("Barrier") ||
      mentions("ConditionalAccumulator"))
    return Kind::kQueue;
  return MakesMutableTable(op) ? Kind::kMutableTable : Kind::kOtherState;
}

OutputRole RoleOfOutput(std::string_view op) {
  if (YieldsHandleText(op)) return OutputRole::kHandle;
  if (IsOneOf(op, {"Variable", "ReadVariableOp"})) return OutputRole::kVariable;
  return op.ends_with("Summary") ? OutputRole::kSummary : OutputRole::kValue;
}

Signature TableExport(const std::string& node) {
  return {.fetches = {node + ":0", node + ":1"}, .targets = {node}};
}

Effects FindEffects(RoleFinder& roles, const Signature& signature) {
  return EffectFinder(roles, signature).Take();
}

}  // namespace tfreplay
