#include "hook/session_graph.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/op_names.h"
#include "core/proto_fields.h"
#include "core/state_ops.h"
#include "hook/handle_ops.h"
#include "hook/sampling.h"
#include "hook/stateless_ops.h"

namespace tfreplay::hook {
namespace {

constexpr uint32_t kGraphVersions = 4;

bool WritesThroughHandle(const abi::NodeView& node) {
  return TakesHandle(node) && !OnlyReads(node.op) && !OnlyForwards(node.op);
}

// Recognises a SavedModel's restore function. Snapshots after it would read the whole model again.
bool OnlyRestores(const std::vector<abi::NodeView>& body) {
  const auto node_of = [](std::string_view tensor) { return tensor.substr(0, tensor.find(':')); };
  std::set<std::string_view> restores;
  for (const abi::NodeView& node : body) {
    if (node.op == "RestoreV2") restores.insert(node.name);
  }
  if (restores.empty()) return false;
  std::set<std::string_view> restored = restores;
  for (const abi::NodeView& node : body) {
    if (node.op == "Identity" && !node.inputs.empty() && restores.contains(node_of(node.inputs[0])))
      restored.insert(node.name);
  }
  return std::ranges::all_of(body, [&](const abi::NodeView& node) {
    return !WritesThroughHandle(node) || (ReplacesValue(node.op) && node.inputs.size() >= 2 &&
                                          restored.contains(node_of(node.inputs[1])));
  });
}

}  // namespace

SessionGraph::Id SessionGraph::IdOf(std::string_view tensor) {
  if (tensor.starts_with('^')) tensor.remove_prefix(1);
  const auto [entry, is_new] = ids_.try_emplace(std::string(tensor.substr(0, tensor.find(':'))),
                                                static_cast<Id>(nodes_.size()));
  if (is_new) nodes_.emplace_back();
  return entry->second;
}

void SessionGraph::Add(std::string_view graph) {
  signatures_.clear();
  if (versions_.empty()) versions_ = BytesField(graph, kGraphVersions);
  AddFunctions(BytesField(graph, abi::field::kGraphLibrary));
  for (const std::string_view node : RepeatedField(graph, abi::field::kGraphNode))
    AddNode(abi::NodeView::Of(node));
}

// Python sends the whole library with each part of the graph, and in no order.
void SessionGraph::AddFunctions(std::string_view library) {
  std::vector<std::pair<Function*, std::string_view>> added;
  for (const std::string_view body : RepeatedField(library, abi::field::kLibraryFunction)) {
    const auto name =
        BytesField(BytesField(body, abi::field::kFunctionSignature), abi::field::kName);
    if (const auto [entry, is_new] = functions_.try_emplace(std::string(name)); is_new)
      added.emplace_back(&entry->second, body);
  }
  for (const auto& [function, body] : added) {
    std::vector<abi::NodeView> nodes;
    for (const std::string_view bytes : RepeatedField(body, abi::field::kFunctionNode)) {
      const abi::NodeView& node = nodes.emplace_back(abi::NodeView::Of(bytes));
      std::set<std::string> callees = CalleesOf(node);
      function->writes |= callees.empty() && WritesThroughHandle(node);
      function->changes_state |= ChangesStateItself(node);
      function->callees.merge(callees);
    }
    function->only_restores = function->writes && function->callees.empty() && OnlyRestores(nodes);
  }
}

std::set<std::string> SessionGraph::CalleesOf(const abi::NodeView& node) const {
  std::set<std::string> callees;
  if (functions_.empty()) return callees;
  for (const std::string_view name : node.CalleeNames()) {
    if (functions_.contains(name)) callees.emplace(name);
  }
  return callees;
}

bool SessionGraph::ChangesStateItself(const abi::NodeView& node) const {
  return !MaySample() || (!functions_.contains(node.op) && !hook::LeavesStateAlone(node));
}

bool SessionGraph::AnyHas(bool Function::*trait, std::set<std::string> functions) const {
  for (std::vector<std::string> open(functions.begin(), functions.end()); !open.empty();) {
    const Function& function = functions_.at(open.back());
    open.pop_back();
    if (function.*trait) return true;
    for (const std::string& callee : function.callees) {
      if (functions.insert(callee).second) open.push_back(callee);
    }
  }
  return false;
}

SessionGraph::Role SessionGraph::RoleOf(const abi::NodeView& node) const {
  if (std::set<std::string> callees = CalleesOf(node); !callees.empty()) {
    if (node.op.ends_with("PartitionedCall") && functions_.at(*callees.begin()).only_restores)
      return Role::kCallsRestore;
    return AnyHas(&Function::writes, std::move(callees)) ? Role::kCallsWriter : Role::kForwards;
  }
  if (OnlyForwards(node.op))
    return node.op.starts_with("Ref") ? Role::kForwardsReference : Role::kForwards;
  if (ReplacesValue(node.op)) return Role::kAssigns;
  if (IsOneOf(node.op, {"Const", "Placeholder", "Restore", "RestoreSlice"})) return Role::kGiven;
  if (IsOneOf(node.op, {"VarIsInitializedOp", "IsVariableInitialized", "VariableShape", "Shape"}))
    return Role::kIgnoresValue;
  return WritesThroughHandle(node) ? Role::kWrites : Role::kOther;
}

SessionGraph::Passing SessionGraph::PassingOf(std::string_view op, Role role) {
  if (OnlyForwards(op) || SharesMemory(op)) return Passing::kOnly;
  if (MayShareMemory(op)) return Passing::kPerhaps;
  const bool returns_reference =
      role >= Role::kAssigns && !op.ends_with("VariableOp") &&
      StartsWithOneOf(op, {"Assign", "Apply", "SparseApply", "Scatter", "StridedSliceAssign"});
  return returns_reference ? Passing::kReference : Passing::kNothing;
}

void SessionGraph::AddNode(const abi::NodeView& node) {
  const Id id = IdOf(node.name);
  constexpr uint32_t kAttrBoolean = 5;
  const Role role = RoleOf(node);
  Node added{.role = role,
             .passing = PassingOf(node.op, role),
             .calls_function = !CalleesOf(node).empty(),
             .leaves_state_alone =
                 !ChangesStateItself(node) && !AnyHas(&Function::changes_state, CalleesOf(node)),
             .takes_only_shape =
                 IsOneOf(node.op, {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}),
             .may_resize = node.op == "Assign" && node.attrs.contains("validate_shape") &&
                           IntegerField(node.Attr("validate_shape"), kAttrBoolean) == 0};
  for (const std::string_view input : node.inputs) {
    added.inputs.push_back(IdOf(input));
    added.data_inputs += input.starts_with('^') ? 0 : 1;
  }
  AddHolder(id, node);
  // A reader with a control input would run more than the read.
  if (IsOneOf(node.op, {"ReadVariableOp", "LookupTableExport"}) && added.inputs.size() == 1)
    readers_.try_emplace(added.inputs.front(), node.name);
  nodes_[id] = std::move(added);
}

void SessionGraph::AddHolder(Id id, const abi::NodeView& node) {
  Holder holder;
  if (IsOneOf(node.op, {"Variable"})) {
    holder.is_reference = true;
    readers_.try_emplace(id, node.name);
  } else if (node.op == "VarHandleOp") {
    holder.reader_attrs["dtype"] = node.Attr("dtype");
  } else if (MakesTable(node.op) && !node.op.starts_with("Anonymous")) {
    holder.is_reference = !node.op.ends_with("V2");
    holder.reader_attrs["Tkeys"] = node.Attr("key_dtype");
    holder.reader_attrs["Tvalues"] = node.Attr("value_dtype");
  } else {
    return;
  }
  holder.name = node.name;
  holder.shared_name = BytesField(node.Attr("shared_name"), abi::field::kAttrString);
  if (holder.shared_name.empty()) holder.shared_name = node.name;
  holder.op = node.op;
  (MakesFixedTable(node.op) ? fixed_tables_ : holders_).try_emplace(id, std::move(holder));
}

std::string SessionGraph::KeyOf(std::initializer_list<const std::vector<std::string>*> lists) {
  std::string key;
  for (const auto* names : lists) {
    for (const std::string& name : *names) key.append(name).push_back(',');
    key.push_back(';');
  }
  return key;
}

SessionGraph::Write SessionGraph::NoteRun(const std::vector<std::string>& fetches,
                                          const std::vector<std::string>& targets) {
  if (holders_.empty() && fixed_tables_.empty()) return Write::kNone;
  const auto [signature, is_new] = signatures_.try_emplace(KeyOf({&fetches, &targets}));
  if (!is_new) return signature->second ? Write::kUpdate : Write::kNone;

  std::vector<Id> wanted;
  for (const auto* names : {&fetches, &targets}) {
    for (const std::string& name : *names) wanted.push_back(IdOf(name));
  }
  MarkRead(fetches);
  const Write write = MarkWritten(Pruned(std::move(wanted)));
  signature->second = write != Write::kNone;
  return write;
}

bool SessionGraph::LeavesStateAlone(const std::vector<std::string>& fetches,
                                    const std::vector<std::string>& targets) {
  std::vector<Id> wanted;
  for (const auto* names : {&fetches, &targets}) {
    for (const std::string& name : *names) wanted.push_back(IdOf(name));
  }
  return std::ranges::all_of(Pruned(std::move(wanted)),
                             [&](Id id) { return nodes_[id].leaves_state_alone; });
}

// Feeds are ignored, which can only add nodes.
std::vector<SessionGraph::Id> SessionGraph::Pruned(std::vector<Id> open) const {
  std::vector<bool> is_seen(nodes_.size());
  std::vector<Id> needed;
  while (!open.empty()) {
    const Id id = open.back();
    open.pop_back();
    if (is_seen[id]) continue;
    is_seen[id] = true;
    needed.push_back(id);
    open.insert(open.end(), nodes_[id].inputs.begin(), nodes_[id].inputs.end());
  }
  return needed;
}

std::set<SessionGraph::Id> SessionGraph::HoldersWrittenBy(const Node& writer) const {
  // A node, and whether a reference from it would reach the writer as a reference.
  using Source = std::pair<Id, bool>;
  std::set<Source> seen;
  std::vector<Source> open;
  const auto visit_inputs = [&](const Node& node, bool keeps_references) {
    const uint32_t count = std::min(node.data_inputs, node.role == Role::kAssigns ? 1 : UINT32_MAX);
    for (uint32_t i = 0; i < count; ++i) {
      if (seen.emplace(node.inputs[i], keeps_references).second)
        open.emplace_back(node.inputs[i], keeps_references);
    }
  };
  std::set<Id> written;
  for (visit_inputs(writer, true); !open.empty();) {
    const auto [id, keeps_references] = open.back();
    open.pop_back();
    const Node& node = nodes_[id];
    if (const auto holder = holders_.find(id); holder != holders_.end()) {
      if (keeps_references || !holder->second.is_reference) written.insert(id);
    } else if (node.role == Role::kForwardsReference) {
      visit_inputs(node, keeps_references);
    } else if (node.role == Role::kForwards || node.role >= Role::kCallsWriter) {
      visit_inputs(node, false);
    }
  }
  return written;
}

bool SessionGraph::IsGiven(Id id) const {
  // A damaged graph may have a cycle.
  for (size_t steps = 0; steps < nodes_.size(); ++steps) {
    const Node& node = nodes_[id];
    if (node.role != Role::kForwards || node.data_inputs != 1) return node.role == Role::kGiven;
    id = node.inputs.front();
  }
  return false;
}

// Control inputs carry no values, so they are not followed.
void SessionGraph::MarkRead(const std::vector<std::string>& fetches) {
  if (unread_.empty()) return;
  std::vector<Id> open;
  open.reserve(fetches.size());
  for (const std::string& name : fetches) open.push_back(IdOf(name));
  std::vector<bool> is_seen(nodes_.size());
  while (!open.empty()) {
    const Id id = open.back();
    open.pop_back();
    const Node& node = nodes_[id];
    if (is_seen[id] || node.role == Role::kIgnoresValue) continue;
    is_seen[id] = true;
    unread_.erase(id);
    open.insert(open.end(), node.inputs.begin(), node.inputs.begin() + node.data_inputs);
  }
}

SessionGraph::Write SessionGraph::MarkWritten(const std::vector<Id>& nodes) {
  Write most = Write::kNone;
  for (const Id id : nodes) {
    const Node& node = nodes_[id];
    if (node.role < Role::kAssigns) continue;
    for (const Id input : std::span(node.inputs).first(node.data_inputs)) {
      if (const auto table = fixed_tables_.find(input); table != fixed_tables_.end())
        table->second.is_written = true;
    }
    for (const Id written : HoldersWrittenBy(node)) {
      const bool had_value = std::exchange(holders_.at(written).is_written, true);
      // In a loop or a branch, an assignment does not name its variable, and may run many times.
      const bool is_first = !had_value && node.role == Role::kAssigns && node.inputs[0] == written;
      if (is_first && node.data_inputs == 2 && !IsGiven(node.inputs[1])) unread_.insert(written);
      const bool loads = is_first || (!had_value && node.role == Role::kCallsRestore);
      most = std::max(most, loads ? Write::kLoad : Write::kUpdate);
    }
  }
  return most;
}

std::vector<SessionGraph::Reader> SessionGraph::Readers(Which which) const {
  std::vector<Reader> readers;
  for (const auto& [id, holder] : which == Which::kFixedTables ? fixed_tables_ : holders_) {
    if (which == Which::kUnread && !unread_.contains(id)) continue;
    const auto reader = readers_.find(id);
    const bool is_table = MakesTable(holder.op);
    // Exporting a table would create it.
    if (reader != readers_.end() && (holder.is_written || (which == Which::kAll && !is_table)))
      readers.push_back({reader->second, is_table ? 2 : 1});
  }
  std::ranges::sort(readers, {}, &Reader::node);
  return readers;
}

std::string SessionGraph::MissingReaders(Which which) const {
  std::string graph;
  for (const auto& [id, holder] : which == Which::kFixedTables ? fixed_tables_ : holders_) {
    if (!holder.is_written || readers_.contains(id)) continue;
    const std::string name = holder.name + std::string(kAddedReaderSuffix);
    const abi::NodeView reader{.name = name,
                               .op = ReaderOpFor(holder.op),
                               .attrs = {holder.reader_attrs.begin(), holder.reader_attrs.end()}};
    std::string node(BytesField(reader.AsGraph(), abi::field::kGraphNode));
    constexpr uint32_t kNodeInput = 3;
    AppendBytesField(node, kNodeInput, holder.name);
    AppendBytesField(graph, abi::field::kGraphNode, node);
  }
  if (!graph.empty()) AppendBytesField(graph, kGraphVersions, versions_);
  return graph;
}

}  // namespace tfreplay::hook
