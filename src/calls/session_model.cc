#include "calls/session_model.h"

#include <algorithm>

#include "core/assertion.h"
#include "graph/eager_effects.h"
#include "graph/half_reach.h"
#include "graph/stretch_effects.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// Two handles of one resource have one name.
std::string ResourceName(const Tensor& handle) {
  tf::ResourceHandleProto resource;
  const auto elements =
      handle.dtype() == DType::kResource ? handle.Strings() : std::vector<std::string_view>{};
  if (elements.size() != 1 || !resource.ParseFromString(std::string(elements.front()))) return "";
  return resource.container() + "/" + resource.name();
}

std::string LabelOf(const tf::NodeDef& op) {
  const tf::AttrValue* given = FindAttr(op, "debug_name");
  std::string label = given != nullptr ? given->s() : "";
  if (label.ends_with('/')) label.pop_back();
  return label;
}

}  // namespace

tf::GraphDef OpsOf(const Request& eager) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(eager.graph)) graph.Clear();
  return graph;
}

tf::NodeDef OpOf(const Request& execute) {
  tf::GraphDef graph = OpsOf(execute);
  return graph.node_size() == 1 ? std::move(*graph.mutable_node(0)) : tf::NodeDef();
}

void SessionModel::RemoveFunction(const std::string& name) {
  roles_.Forget();
  workspaces_.Forget();
  graph_.RemoveFunction(name);
}

Effects SessionModel::EffectsOf(const Signature& signature) {
  Effects effects = FindEffects(roles_, signature);
  workspaces_.MarkRun(signature, effects);
  MarkHalfReach(roles_, signature, effects);
  return effects;
}

SessionModel::EagerCall SessionModel::Describe(const Request& execute) {
  std::vector<const Influence*> inputs;
  inputs.reserve(execute.feed_handles.size());
  for (const HandleId handle : execute.feed_handles) inputs.push_back(StateOf(handle));
  if (execute.kind == CallKind::kEagerOps) {
    const tf::GraphDef stretch = OpsOf(execute);
    Effects effects = FindStretchEffects(roles_, stretch, inputs, execute.fetch_names);
    workspaces_.MarkStretch(stretch, inputs.size(), execute.fetch_names, effects);
    MarkHalfReach(roles_, stretch, execute.fetch_names, effects);
    return {std::move(effects)};
  }
  const tf::NodeDef op = OpOf(execute);
  const bool is_function = graph_.FindFunction(op.op()) != nullptr;
  Influence::Kind kind = is_function ? Influence::Kind::kOtherState : KindOfState(op);
  if (kind == Influence::Kind::kTemporary)
    kind = Influence::Kind::kOtherState;  // The program holds it.
  Effects effects = FindEagerEffects(roles_, op, execute.feeds, inputs);
  workspaces_.MarkExecute(op, effects);
  if (is_function) MarkHalfReach(roles_, *graph_.FindFunction(op.op()), effects);
  const tf::NodeDef* table =
      is_function && execute.output_count == 1 ? roles_.Of(op).fixed_table : nullptr;
  return {std::move(effects),
          {execute.first_output, kind, op.op(), LabelOf(op), DTypeOfVariable(op),
           execute.kept_outputs, is_function, table != nullptr ? table->op() : op.op()}};
}

std::vector<Influence> SessionModel::AddOutputs(const HandleMaker& maker,
                                                const std::vector<Tensor>& outputs) {
  std::vector<Influence> made;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const HandleId id = Offset(maker.first_output, i);
    if (!maker.MakesHandle(outputs, i) || handles_.contains(id)) continue;
    std::string name = ResourceName(outputs[i]);
    if (name.empty()) name = "handle " + std::to_string(static_cast<uint64_t>(id));
    const Influence::Kind kind =
        outputs[i].dtype() == DType::kResource ? maker.kind : Influence::Kind::kVariant;
    const auto [entry, is_new] = states_.try_emplace(name, Shared{{.kind = kind,
                                                                   .name = name,
                                                                   .op = maker.state_op,
                                                                   .label = maker.label,
                                                                   .dtype = maker.dtype}});
    ++entry->second.handles;
    handles_[id] = entry;
    if (is_new) made.push_back(entry->second.state);
  }
  return made;
}

std::optional<std::string> SessionModel::Release(HandleId handle) {
  TFREPLAY_ASSERT(states_.size() <= handles_.size());
  const auto released = handles_.extract(handle);
  if (!released || --released.mapped()->second.handles > 0) return std::nullopt;
  return std::move(states_.extract(released.mapped()).key());
}

const Influence* SessionModel::StateOf(HandleId handle) const {
  const auto found = handles_.find(handle);
  return found != handles_.end() ? &found->second->second.state : nullptr;
}

std::optional<Influence> SessionModel::StateOf(const Snapshot::Entry& entry) {
  if (entry.handle != HandleId::kNone) {
    const Influence* state = StateOf(entry.handle);
    return state != nullptr ? std::optional(*state) : std::nullopt;
  }
  // A reader that the recorder added is not in the graph, but what it reads is.
  const Effects effects =
      EffectsOf({.fetches = {entry.name.substr(0, entry.name.rfind(kAddedReaderSuffix))}});
  const auto state = std::ranges::find_if(effects.influences, [](const Influence& influence) {
    return influence.kind <= Influence::Kind::kMutableTable;
  });
  return state != effects.influences.end() ? std::optional(*state) : std::nullopt;
}

}  // namespace tfreplay
