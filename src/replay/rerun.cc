#include "replay/rerun.h"

#include "graph/op_table.h"
#include "proto/graph.pb.h"
#include "tensor/resolution.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

void NudgeConstants(std::string& graph, Nudge nudge) {
  tf::GraphDef parsed;
  if (!parsed.ParseFromString(graph)) return;
  ForEachNode(parsed, [&](tf::NodeDef& node) {
    if (node.op() != "Const" || FindAttr(node, "value") == nullptr) return;
    tf::TensorProto& proto = *(*node.mutable_attr())["value"].mutable_tensor();
    // One value may fill a huge tensor.
    const bool is_filled = ElementCount(ShapeOf(proto.tensor_shape()).value_or(Shape{})) >
                           static_cast<int64_t>(proto.ByteSizeLong());
    if (is_filled || ResolutionOf(static_cast<DType>(proto.dtype())).epsilon == 0) return;
    const Tensor moved = Nudged(TakeConstant(proto), nudge);
    proto.Clear();
    FillProto(moved, proto);
  });
  graph = parsed.SerializeAsString();
}

bool IsRaced(const RunningCall& call, const NamedValue& value) {
  const Effects& effects = call.plan.effects();
  const auto is_race = [&](int influence) {
    return effects.influences[influence].kind == Influence::Kind::kUnordered;
  };
  if (value.kind != NamedValue::Kind::kVariable) {
    const size_t output =
        value.kind == NamedValue::Kind::kOutput ? value.index : CallPlan::kWholeCall;
    return call.plan.OfOutput(output)[Doubt::kRace] != FindingId::kNone;
  }
  return std::ranges::any_of(effects.writes, [&](const Effects::Write& write) {
    return effects.influences[write.state].name == value.owner &&
           std::ranges::any_of(write.influences, is_race);
  });
}

}  // namespace

Rerun::Rerun(std::unique_ptr<Recording> source, ReplayOptions options, Launcher& launcher,
             StateFrom state, Nudge nudge)
    : state_(state),
      nudge_(nudge),
      stream_(std::move(source), state, [this] { return AwaitQuestion(); }) {
  thread_ = std::jthread([this, &launcher, options = std::move(options)] {
    try {
      Replay(stream_, options, launcher, this);
    } catch (const std::exception&) {
      // The referee does without this evidence, which can only make its verdicts stricter.
      answer_ = {};
    }
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
    changed_.notify_all();
  });
}

Rerun::~Rerun() {
  {
    const std::lock_guard lock(mutex_);
    is_over_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Rerun::Ask(const Question& question) {
  if (question == std::exchange(latest_, question)) return;
  const std::lock_guard lock(mutex_);
  waiting_ = question;
  changed_.notify_all();
}

std::optional<Tensor> Rerun::Await(const NamedValue& like) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_ended_ || (!waiting_ && !is_busy_); });
  const NamedValue* found = waiting_ ? nullptr : answer_.Find(like);
  if (found == nullptr || !found->value.has_value() || found->value.dtype() != like.value.dtype() ||
      found->value.shape() != like.value.shape())
    return std::nullopt;
  return found->value;
}

std::optional<Question> Rerun::AwaitQuestion() {
  std::unique_lock lock(mutex_);
  is_busy_ = false;
  changed_.notify_all();
  changed_.wait(lock, [&] { return is_over_ || waiting_; });
  if (is_over_) return std::nullopt;
  is_busy_ = true;
  answer_ = {};
  return std::exchange(waiting_, std::nullopt);
}

void Rerun::MoveInputs(RuntimeCall& command) const {
  if (nudge_.ulps == 0) return;
  Request& request = command.request;
  if (!RunsGraph(request.kind) && !request.graph.empty()) NudgeConstants(request.graph, nudge_);
  for (Tensor& feed : request.feeds) feed = Nudged(feed, nudge_);
  if (!command.supply) return;
  for (OutsideValue& value : command.supply->values) {
    for (Tensor& output : value.outputs) output = Nudged(output, nudge_);
  }
}

void Rerun::WriteMoved(const RunningCall& call, std::vector<Variable> variables) {
  std::erase_if(variables, [](const Variable& variable) { return !variable.value.has_value(); });
  for (Variable& variable : variables) variable.value = Nudged(variable.value, nudge_);
  if (!variables_.Write(call, variables).ok()) is_over_ = true;
}

void Rerun::Sending(const RunningCall& call, RuntimeCall& command) {
  MoveInputs(command);
  const CallInState* asked = call.is_ours() ? nullptr : stream_.question().Find(call.id);
  if (asked == nullptr || state_ != StateFrom::kQuestion) return;
  WriteMoved(call, asked->variables);
  if (call.id == stream_.question().call()) variables_.Note(call, command.request);
}

void Rerun::Judging(RunningCall& call, const RuntimeReply& reply) {
  const bool has_failed = !reply.response.status.ok();
  // Every later state would lack this call's updates.
  if (has_failed && state_ == StateFrom::kSnapshots && call.plan.writes_variables() &&
      call.recorded && !EndAlike(call.recorded->response, reply.response))
    is_over_ = true;
  if (!call.is_ours() && call.id == stream_.question().call() && !has_failed) {
    answer_ = OutcomeOf(call, reply, variables_);
    variables_.TakeUsed(call);
    std::erase_if(answer_.values, [&](const NamedValue& value) {
      return value.kind == NamedValue::Kind::kOutput && call.StoodIn(value.index);
    });
    // What a race changes is not rounding, so it must not serve as evidence of any.
    if (reply.response.kernel_order.empty())
      std::erase_if(answer_.values, [&](const NamedValue& value) { return IsRaced(call, value); });
    if (reply.supply_use.guessed) answer_ = {};
  }
  std::vector<Variable> recorded;
  for (size_t i = 0; i < reply.response.outputs.size(); ++i) {
    std::optional<Variable> variable = VariableInSnapshot(call, i);
    if (!variable) continue;
    if (stream_.is_at_asked_snapshot() && call.plan.OfOutput(i)[Doubt::kRace] == FindingId::kNone)
      answer_.values.push_back(
          {NamedValue::Kind::kVariable, "", reply.response.outputs[i], variable->state.name});
    recorded.push_back(std::move(*variable));
  }
  WriteMoved(call, std::move(recorded));
  // Its results are meant to differ from the recorded ones, which must put nothing in doubt.
  HoldAgainst({.response = reply.response}, call);
}

}  // namespace tfreplay
