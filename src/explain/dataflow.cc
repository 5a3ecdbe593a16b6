#include "explain/dataflow.h"

#include "core/op_names.h"
#include "graph/op_roles.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

using NodeKind = FlatGraph::Kind;
using Runs = std::vector<const KernelRun*>;

constexpr ValueId kUnknown{0};
constexpr ValueId kDead{1};
// Limits a chain of ops without kernels of their own, so that the recursion fits in the stack.
constexpr int kDeepest = 4000;

int64_t TimeOf(const KernelRun* run) { return run != nullptr ? run->time : INT64_MAX - 1; }

const KernelRun* LatestBefore(const Runs& runs, int64_t time) {
  const auto after = std::ranges::lower_bound(runs, time, {}, TimeOf);
  return after != runs.begin() ? *std::prev(after) : nullptr;
}

std::optional<int64_t> ScalarOf(const Tensor& tensor) {
  const bool is_choice = tensor.dtype() == DType::kBool || tensor.dtype() == DType::kInt32;
  if (!is_choice || !tensor.has_value() || tensor.element_count() != 1) return std::nullopt;
  return static_cast<int64_t>(PartAt(tensor, 0));
}

std::optional<int64_t> ScalarOf(const KernelLog& log, const KernelRun* run, int slot) {
  const TappedValue* value = run != nullptr ? run->OutputAt(slot) : nullptr;
  return value != nullptr && value->size <= sizeof(int32_t) ? ScalarOf(log.Load(*value))
                                                            : std::nullopt;
}

}  // namespace

Dataflow::Dataflow(const CallGraph& call, const NodeRuns& runs) : call_(call), runs_(runs) {
  steps_ = {{Step::Kind::kUnknown}, {Step::Kind::kDead}};
  for (const KernelRun& run : runs.log().runs) frame_starts_.try_emplace(run.frame, run.time);
  for (int node = 0; node < std::ssize(call.flat().nodes); ++node) {
    const std::vector<std::string>& variables = call.facts(node).variables;
    for (int input = 0; input < std::ssize(variables); ++input) {
      if (variables[input].empty() || OnlyReads(call.node(node).definition->op())) continue;
      std::vector<Write>& writes = writes_[variables[input]];
      for (const KernelRun* run : runs.Of(node)) writes.push_back({run, node, input});
      // XLA runs a write with no kernel of its own.
      if (runs.Of(node).empty() && (runs.has_clusters() || call.node(node).is_compiled))
        writes.push_back({nullptr, node, input});
    }
  }
  for (auto& [variable, writes] : writes_)
    std::ranges::stable_sort(writes, {}, [](const Write& write) { return TimeOf(write.run); });
}

Dataflow::Result Dataflow::Find(const NamedValue& value) {
  Result result;
  const FlatGraph& flat = call_.flat();
  if (value.kind == NamedValue::Kind::kVariable) return {VariableAt(value.owner, INT64_MAX)};
  if (value.kind == NamedValue::Kind::kOutput) {
    if (value.index < std::ssize(flat.outputs))
      result.value = Resolve(flat.outputs[value.index], {}, result.guards);
    return result;
  }
  if (runs_by_name_.empty()) {
    for (const KernelRun& run : runs_.log().runs) runs_by_name_[run.kernel->name()].push_back(&run);
  }
  const Runs& runs = runs_by_name_[value.owner];
  if (value.occurrence >= std::ssize(runs) || runs_.NodesOf(*runs[value.occurrence]).empty())
    return result;
  const KernelRun& run = *runs[value.occurrence];
  const std::vector<Edge>& inputs = call_.node(runs_.NodesOf(run).front()).inputs;
  const int input = FirstHandedOutInput(run.kernel->op()).value_or(0) + value.index;
  if (input < std::ssize(inputs))
    result.value = Resolve(inputs[input], {run.time, run.frame, run.iteration}, result.guards);
  return result;
}

const Step& Dataflow::Expanded(int index) {
  Step& step = steps_[index];
  if (step.kind != Step::Kind::kOp || std::exchange(step.has_inputs, true)) return step;
  const FlatGraph::Node& node = call_.node(step.node);
  const std::vector<std::string>& variables = call_.facts(step.node).variables;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (variables[i].empty()) {
      step.inputs.emplace_back(Resolve(node.inputs[i], step.moment, step.guards));
    } else if (ReplacesValue(node.definition->op()) || IsCollective(node.definition->op())) {
      // The value plays no part. A collective takes a variable only to keep its place in line.
      step.inputs.emplace_back();
    } else {
      step.inputs.emplace_back(
          VariableAt(variables[i], std::min(step.moment.time, TimeOf(nullptr))));
    }
  }
  return step;
}

int Dataflow::StepOf(int node, const KernelRun* run, Moment moment) {
  if (run != nullptr) moment = {run->time, run->frame, run->iteration};
  const auto [entry, is_new] =
      op_steps_.try_emplace({node, run, moment}, static_cast<int>(steps_.size()));
  if (!is_new) return entry->second;
  const int index = entry->second;
  Step& step = steps_.emplace_back(
      Step{.kind = Step::Kind::kOp, .node = node, .run = run, .moment = moment});
  if (run != nullptr) {
    step.newest = run->time;
    return index;
  }
  // The step counts as unknown while its inputs are resolved, so that a cycle of such ops ends
  // here.
  entry->second = kUnknown.step;
  bool is_dead = false;
  for (const auto& input : Expanded(index).inputs) {
    if (input) step.newest = std::max(step.newest, steps_[input->step].newest);
    is_dead |= input == kDead;
  }
  return entry->second = is_dead ? kDead.step : index;
}

ValueId Dataflow::Given(Step::Kind kind, const std::string& key, const std::string& name,
                        const Tensor& value) {
  if (!value.has_value() || IsHandle(value.dtype())) return kUnknown;
  const auto [entry, is_new] =
      given_steps_.try_emplace({kind, key}, static_cast<int>(steps_.size()));
  if (is_new) steps_.push_back({kind, name, value});
  return {entry->second};
}

ValueId Dataflow::VariableAt(const std::string& name, int64_t time) {
  const std::vector<Write>& writes = writes_[name];
  const auto after = std::ranges::lower_bound(writes, time, {},
                                              [](const Write& write) { return TimeOf(write.run); });
  if (after != writes.begin()) {
    const Write& write = *std::prev(after);
    const int step = StepOf(write.node, write.run, {TimeOf(nullptr)});
    return steps_[step].kind == Step::Kind::kOp ? ValueId{step, -1 - write.input} : kUnknown;
  }
  const Variable* variable = call_.FindVariable(name);
  return variable != nullptr
             ? Given(Step::Kind::kVariable, name, variable->label(), variable->value)
             : kUnknown;
}

ValueId Dataflow::Resolve(Edge edge, Moment moment, Guards& guards) {
  edge = call_.flat().Follow(edge);
  if (edge.node == FlatGraph::kNone || edge.slot < 0 || depth_ > kDeepest) return kUnknown;
  const std::unique_ptr<int, void (*)(int*)> nested(&++depth_, [](int* depth) { --*depth; });
  const FlatGraph::Node& node = call_.node(edge.node);
  const std::vector<Tensor>& feeds = call_.call().begin.request.feeds;
  switch (node.kind) {
    case NodeKind::kFeed:
      // A partial run's earlier feeds are not among its own.
      for (size_t i = 0; i < feeds.size(); ++i) {
        const std::vector<std::string>& names = call_.call().feed_names();
        if (i < names.size() ? names[i] == node.path : std::cmp_equal(i, node.number))
          return Given(Step::Kind::kFeed, node.path, node.path, feeds[i]);
      }
      return kUnknown;
    case NodeKind::kGate:
      return ResolveGate(node, moment, guards);
    case NodeKind::kChoice:
      return ResolveChoice(node, moment, guards);
    case NodeKind::kLoop:
      return ResolveLoop(node, moment, guards);
    case NodeKind::kExit: {
      const Moment last = LastPassOf(node.guard, moment);
      Guards ignored;
      guards.push_back(Resolve(node.guard, last, ignored));
      return Resolve(node.inputs.front(), last, guards);
    }
    default:
      return ResolveOp(edge, moment);
  }
}

ValueId Dataflow::ResolveOp(Edge edge, Moment moment) {
  const tf::NodeDef& definition = *call_.node(edge.node).definition;
  if (DTypeOfVariable(definition) != DType::kInvalid)
    return VariableAt(SharedName(definition), moment.time);
  const Runs& runs = runs_.Of(edge.node);
  const int step = call_.facts(edge.node).is_constant
                       ? StepOf(edge.node, runs.empty() ? nullptr : runs.front(), {})
                       : StepOf(edge.node, RunAt(edge.node, moment), moment);
  return {step, steps_[step].kind == Step::Kind::kOp ? edge.slot : 0};
}

ValueId Dataflow::ResolveGate(const FlatGraph::Node& gate, Moment moment, Guards& guards) {
  const ValueId guard = Resolve(gate.guard, moment, guards);
  if (guard == kDead || BranchOf(guard).value_or(gate.number) != gate.number) return kDead;
  guards.push_back(guard);
  return Resolve(gate.inputs.front(), moment, guards);
}

// If the conditions do not show which input was chosen, the one that ran last is taken.
ValueId Dataflow::ResolveChoice(const FlatGraph::Node& choice, Moment moment, Guards& guards) {
  ValueId best = kDead;
  for (const Edge input : choice.inputs) {
    const ValueId value = Resolve(input, moment, guards);
    if (value != kDead && (best == kDead || steps_[value.step].newest > steps_[best.step].newest))
      best = value;
  }
  return best;
}

ValueId Dataflow::ResolveLoop(const FlatGraph::Node& loop, Moment moment, Guards& guards) {
  const Pass pass = PassAt(loop.guard, moment);
  if (!pass.previous) {
    const auto around = runs_.log().frames.Around(pass.moment.frame).value_or(LoopFrames::Pass{});
    return Resolve(loop.inputs[0], {moment.time, around.frame, around.iteration}, guards);
  }
  Guards ignored;
  guards.push_back(Resolve(loop.guard, *pass.previous, ignored));
  return Resolve(loop.inputs[1], *pass.previous, guards);
}

Moment Dataflow::LastPassOf(Edge guard, Moment moment) {
  if (guard.node == FlatGraph::kNone) return moment;
  const Runs& runs = runs_.Of(guard.node);
  if (moment.frame != 0) {
    const auto [entry, is_new] = last_inner_passes_.try_emplace(guard.node);
    if (is_new) {
      for (const KernelRun* run : runs) {
        if (const auto around = runs_.log().frames.Around(run->frame))
          entry->second[{around->frame, around->iteration}] = run;
      }
    }
    if (const auto last = entry->second.find({moment.frame, moment.iteration});
        last != entry->second.end())
      return {moment.time, last->second->frame, last->second->iteration};
  }
  // If the loop ran only once, the time is ignored, since it may come from a mismatched kernel.
  if (!runs.empty() && runs.front()->frame != 0 && runs.front()->frame == runs.back()->frame &&
      std::cmp_equal(runs.back()->iteration + 1, runs.size()))
    return {INT64_MAX, runs.back()->frame, runs.back()->iteration};
  return PassAt(guard, moment).moment;
}

// The runs of a loop's condition show where each iteration begins.
Dataflow::Pass Dataflow::PassAt(Edge guard, Moment moment) {
  if (guard.node == FlatGraph::kNone) return {moment};
  if (runs_.Of(guard.node).empty() && !call_.node(guard.node).inputs.empty())
    guard = call_.flat().Follow(call_.node(guard.node).inputs.front());
  if (guard.node == FlatGraph::kNone) return {moment};
  const Runs& runs = runs_.Of(guard.node);
  // The condition's own inputs belong to the pass that is about to be decided.
  const KernelRun* current = RunAt(guard.node, moment);
  if (current == nullptr) return {moment};
  if (current->frame != 0) {
    const Moment own{moment.time, current->frame, current->iteration};
    if (own.iteration == 0) return {own};
    return {own, Moment{own.time, own.frame, own.iteration - 1}};
  }
  // As a function, a loop runs one pass at a time, and its last condition is false.
  if (const KernelRun* same = LatestBefore(runs, std::min(moment.time, TimeOf(nullptr)) + 1);
      same != nullptr && same->time == moment.time)
    current = same;
  const KernelRun* before = LatestBefore(runs, current->time);
  if (ScalarOf(runs_.log(), before, guard.slot).value_or(0) == 0) return {moment};
  return {moment, Moment{current->time - 1}};
}

const KernelRun* Dataflow::RunAt(int node, Moment moment) {
  const Runs& runs = runs_.Of(node);
  if (!runs.empty() && IsFoldedSum(*runs.front())) return nullptr;
  if (runs.size() == 1 && runs.front()->frame == 0 && !runs_.IsShared(node)) return runs.front();
  if (moment.frame != 0) {
    const auto [entry, is_new] = runs_by_pass_.try_emplace(node);
    auto& by_pass = entry->second;
    if (is_new) {
      for (const KernelRun* run : runs) by_pass[{run->frame, run->iteration}] = run;
    }
    const auto found = by_pass.find({moment.frame, moment.iteration});
    if (found != by_pass.end() && !runs_.IsShared(node)) return found->second;
    // It belongs to this loop, and this pass left it out.
    const auto other = by_pass.lower_bound({moment.frame, 0});
    if (found == by_pass.end() && other != by_pass.end() && other->first.first == moment.frame)
      return nullptr;
    // An inner loop may take it from an outer one.
    const LoopFrames& frames = runs_.log().frames;
    for (auto pass = frames.Around(moment.frame); pass && pass->frame != 0;
         pass = frames.Around(pass->frame)) {
      if (const auto outer = by_pass.find({pass->frame, pass->iteration});
          outer != by_pass.end() && !runs_.IsShared(node))
        return outer->second;
    }
  }
  return LatestBefore(runs, moment.time);
}

std::optional<int64_t> Dataflow::BranchOf(ValueId guard) const {
  const Step& step = steps_[guard.step];
  return step.kind == Step::Kind::kOp ? ScalarOf(runs_.log(), step.run, guard.slot)
                                      : ScalarOf(step.given);
}

}  // namespace tfreplay
