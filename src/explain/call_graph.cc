#include "explain/call_graph.h"

#include "core/op_names.h"
#include "graph/source_line.h"
#include "proto/graph.pb.h"
#include "runtime/settings.h"

namespace tfreplay {
namespace {

using Kind = FlatGraph::Kind;

// TensorFlow calls these stateful only to keep optimisers away from them.
bool OnlySeemsStateful(std::string_view op) {
  return op.starts_with("TensorArray") ||
         IsOneOf(op, {"Assert", "CheckNumerics", "Print", "Einsum", "Empty"});
}

}  // namespace

CallGraph::CallGraph(const Experiment& experiment, CallInState state, const std::string& op_list,
                     CompiledCalls compiled)
    : source_(Recording::Open(experiment.file)),
      reader_(*source_, TensorValues::kRead,
              [this](const Event& event) {
                if (const auto* ops = std::get_if<OpDefinitions>(&event))
                  recorded_ops_ += ops->op_list;
              }),
      folders_(experiment.folders) {
  reader_.ops().Add(op_list);
  while (call_.begin.id != state.id) {
    auto next = reader_.Next();
    if (!next || (next->begin.id == state.id && !next->session))
      throw Error("the source lacks the call's session; record the program from its start");
    call_ = std::move(*next);
  }
  for (Variable& variable : state.variables) variables_[variable.state.name] = std::move(variable);
  flat_ = call_.Flat(reader_.ops(), compiled);

  const int count = static_cast<int>(flat_.nodes.size());
  facts_.resize(count);
  for (int i = 0; i < count; ++i) {
    if (node(i).kind != Kind::kOp) continue;
    const tf::NodeDef& definition = *node(i).definition;
    const tf::OpDef* op = FindOp(definition.op());
    if (op == nullptr) continue;
    facts_[i] = {InputPorts(definition, *op), OutputPorts(definition, *op)};
    facts_[i].is_self_contained = !op->is_stateful();
  }
  for (int i = 0; i < count; ++i) Learn(i);
  std::vector<bool> is_known(count);
  for (int i = 0; i < count; ++i) IsConstant(i, is_known, 0);
}

const tf::OpDef* CallGraph::FindOp(const std::string& op) const {
  const tf::FunctionDef* function = graph().FindFunction(op);
  return function != nullptr ? &function->signature() : ops_.Find(op);
}

void CallGraph::Learn(int index) {
  const FlatGraph::Node& own = node(index);
  if (own.kind != Kind::kOp) return;
  Facts& facts = facts_[index];
  facts.inputs.resize(own.inputs.size());
  facts.variables.resize(own.inputs.size());
  bool takes_variable = false;
  bool takes_other_state = false;
  for (size_t i = 0; i < own.inputs.size(); ++i) {
    if (!facts.inputs[i].is_handle()) continue;
    facts.variables[i] = VariableAt(own.inputs[i]);
    (facts.variables[i].empty() ? takes_other_state : takes_variable) = true;
  }
  facts.is_self_contained =
      OnlySeemsStateful(own.definition->op()) ||
      (!takes_other_state && (facts.is_self_contained || takes_variable || own.is_compiled) &&
       OutsideKindOf(own.definition->op()) == OutsideKind::kNone &&
       !IsCollective(own.definition->op()));
}

bool CallGraph::IsConstant(int index, std::vector<bool>& is_known, int depth) {
  constexpr int kDeepest = 1000;
  if (index == FlatGraph::kNone || depth > kDeepest) return false;
  if (is_known[index]) return facts_[index].is_constant;
  is_known[index] = true;
  const FlatGraph::Node& own = node(index);
  if (own.kind != Kind::kOp || !facts_[index].is_self_contained ||
      own.definition->op().starts_with("TensorArray"))
    return false;
  return facts_[index].is_constant =
             own.inputs.empty()
                 ? own.definition->op() == "Const"
                 : std::ranges::all_of(own.inputs, [&](Edge input) {
                     return IsConstant(flat_.Follow(input).node, is_known, depth + 1);
                   });
}

std::string CallGraph::VariableAt(Edge edge) const {
  for (size_t steps = 0; steps < flat_.nodes.size(); ++steps) {
    edge = flat_.Follow(edge);
    if (edge.node == FlatGraph::kNone) break;
    const FlatGraph::Node& source = node(edge.node);
    if (source.kind == Kind::kFeed) {
      const Influence* state =
          call_.session->model.StateOf(call_.begin.request.FeedHandle(source.number));
      return state != nullptr && state->is_variable() ? state->name : "";
    }
    if (source.kind == Kind::kOp) {
      if (DTypeOfVariable(*source.definition) != DType::kInvalid)
        return SharedName(*source.definition);
      // An assignment hands its reference on.
      const std::vector<Port>& outputs = facts_[edge.node].outputs;
      if (edge.slot < 0 || edge.slot >= std::ssize(outputs) || !outputs[edge.slot].is_reference)
        break;
    }
    if (source.inputs.empty()) break;
    edge = source.inputs.front();
  }
  return "";
}

const Variable* CallGraph::FindVariable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found != variables_.end() ? &found->second : nullptr;
}

std::string CallGraph::SourceLine(int index) const {
  std::vector<std::string> infos = call_.session->debug_infos;
  for (const fs::path& folder : folders_) {
    const fs::path file = folder / "debug/saved_model_debug_info.pb";
    if (std::error_code ignored; fs::is_regular_file(file, ignored))
      infos.push_back(ReadFile(file));
  }
  const FlatGraph::Node& own = node(index);
  return SourceLineOf(own.definition->name(),
                      own.function != nullptr ? own.function->signature().name() : "", infos);
}

CompiledCalls CompiledCallsOn(const std::vector<Setup>& setups) {
  const auto is_plain = [](const Setup& setup) { return Settings(setup.settings).turns_xla_off(); };
  return std::ranges::all_of(setups, is_plain) ? CompiledCalls::kSpelledOut : CompiledCalls::kWhole;
}

}  // namespace tfreplay
