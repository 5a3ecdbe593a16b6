#include "hook/eager_execution.h"

#include <algorithm>
#include <utility>

#include "abi/kernel_failures.h"
#include "base/clock.h"
#include "core/op_names.h"
#include "core/source_places.h"
#include "hook/attachment.h"
#include "hook/bundler.h"
#include "hook/connection.h"
#include "hook/eager_capture.h"
#include "hook/eager_handles.h"
#include "hook/eager_stretch.h"
#include "hook/per_process.h"
#include "hook/sampling.h"

namespace tfreplay::hook {

struct Execution {
  EagerOp op;
  const void* frame = nullptr;
  uint64_t began_in = 0;  // The generation.
  // An op of a stretch that uses state holds this while it runs. So the recorded order of such ops
  // is the real one, whatever threads they come from.
  std::unique_lock<std::mutex> lock;
  std::optional<Stretches::Place> place;
  int64_t start_ns = 0;
  Ticket ticket;
  HandleId first_output = HandleId::kNone;
  uint64_t reserved_bytes = 0;  // See ReserveRoom.
};

namespace {

using Needs = EagerFunctions::Needs;

// An Execution is used again, with the memory of its list of inputs.
std::atomic<Execution*> spare_execution = nullptr;

struct Recycle {
  void operator()(Execution* execution) const {
    std::vector<EagerOp::Input> inputs = std::move(execution->op.inputs);
    inputs.clear();
    *execution = {.op = {.inputs = std::move(inputs)}};
    delete spare_execution.exchange(execution);
  }
};
using OwnedExecution = std::unique_ptr<Execution, Recycle>;

OwnedExecution NewExecution() {
  Execution* spare = spare_execution.exchange(nullptr);
  return OwnedExecution(spare != nullptr ? spare : new Execution);
}

void ReadInputs(abi::TfOp* op, abi::TfStatus* status, EagerOp& into) {
  const abi::EagerApi& api = FindHost()->eager->api();
  into.inputs.resize(api.input_count(op, status));
  for (int i = 0; EagerOp::Input & input : into.inputs) {
    input.pointer = api.input(op, i++, status);
    input.dtype = api.handle_type(input.pointer);
    if (IsHandle(input.dtype)) input.handle = IdOf(input.pointer);
  }
}

bool TakesOnlyPlainInputs(const EagerOp& op) {
  return std::ranges::all_of(op.inputs, [&](const EagerOp::Input& input) {
    return !IsHandle(input.dtype) || (op.form->traits.needs == Needs::kVariables &&
                                      op.context->variables.IsPlain(input.handle));
  });
}

bool JoinsStretch(const EagerOp& op, bool is_asynchronous) {
  const Needs needs = op.form->traits.needs;
  if (needs == Needs::kOther || Orders().options.all_ops) return false;
  if (!TakesOnlyPlainInputs(op)) return false;
  if (needs == Needs::kNothing) return true;
  // A replay can tell a race only between calls that overlap. Draws are matched with their op by
  // its thread.
  return !AnyCallIsOpen() && !(needs == Needs::kDraws && is_asynchronous);
}

// A snapshot stands between two calls.
void TakeSnapshots(Stretches& stretches, EagerVariables& variables) {
  stretches.End();
  variables.TakeSnapshots();
}

// Records an assignment for each input whose value comes from a dataset's function.
void RecordSharedValues(Stretches& stretches, const EagerOp& op) {
  if (IsPipelineStage(op.form->name) || AnyCallIsOpen()) return;
  for (auto& [variable, value] : op.context->variables.TakeSharedValues(op.handles())) {
    stretches.End();
    const std::string attrs = abi::TypeAttrList({{"dtype", value.dtype()}});
    const OpForm assignment{"AssignVariableOp", "", attrs};
    RecordWrite(op.context->pointer, assignment.node(), variable, {std::move(value)});
  }
}

void BeginInStretch(Stretches& stretches, Execution& execution) {
  EagerOp& op = execution.op;
  EagerVariables& variables = op.context->variables;
  if (!variables.has_releases()) execution.place = stretches.AddIfItFits(op);
  if (!execution.place) {
    TakeSnapshots(stretches, variables);
    execution.place = stretches.Add(op);
  }
  if (op.form->traits.needs == Needs::kDraws) execution.ticket = EnterStretchOp(execution.frame);
  execution.start_ns = MonotonicNs();
}

void BeginOwnCall(Stretches& stretches, Execution& execution) {
  EagerOp& op = execution.op;
  execution.first_output = ReserveHandleIds(op.output_count);
  Request request{.kind = CallKind::kExecute,
                  .graph = op.form->node().AsGraph(),
                  .targets = {op.form->name},
                  .feed_handles = op.handles(),
                  .output_count = op.output_count,
                  .first_output = execution.first_output};
  PlaceList places;
  if (!op.place.file.empty()) places.Add(op.form->name, op.place.file, op.place.line);
  request.places = places.bytes();
  for (const EagerOp::Input& input : op.inputs) {
    abi::TfHandle* pointer = input.tensor ? input.tensor->handle : input.pointer;
    if (!IsHandle(input.dtype)) stretches.NoteLeaving(pointer);
    request.feeds.push_back(IsHandle(input.dtype) ? Tensor::Opaque(input.dtype, {})
                                                  : FindHost()->eager->Read(pointer));
  }
  // Making a variable touches nothing that the stretch uses. Ending the stretch here would store
  // every initial value, which is often replaced from a checkpoint straight away.
  if (op.form->name != "VarHandleOp" || !stretches.is_open() ||
      op.context->variables.has_releases()) {
    TakeSnapshots(stretches, op.context->variables);
    stretches.Settle(StretchResults::Which::kOverdue);
  }
  // Older versions destroy a variable with an op.
  if (op.form->name == "DestroyResourceOp")
    op.context->variables.BeforeDestruction(request.feed_handles);
  if (IsPipelineStage(op.form->name))
    op.context->variables.BeforeStage(request.feed_handles, op.form->traits.writes_resources);
  if (op.form->traits.writes_resources) op.context->variables.BeforeWrite(request.feed_handles);
  execution.ticket = BeginCall(op.context->pointer, "", std::move(request), execution.frame);
}

void EndOwnCall(Stretches& stretches, const Execution& execution, Status status,
                std::span<abi::TfHandle*> outputs) {
  const EagerOp& op = execution.op;
  EagerContext& context = *op.context;
  ipc::Ended ended{.sequence = execution.ticket.sequence, .response = {std::move(status)}};
  ended.response.rival_errors =
      abi::TakeRivalErrors(ended.response.status, execution.ticket.earlier_failures);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = ended.response.outputs.emplace_back(FindHost()->eager->Read(outputs[i]));
    if (!IsHandle(output.dtype())) continue;
    const HandleId id = Offset(execution.first_output, i);
    AddHandle(outputs[i], {context.pointer, id});
    const std::string& table = op.form->traits.table_maker;
    const bool is_table =
        !table.empty() && outputs.size() == 1 && output.dtype() == DType::kResource;
    context.variables.Add(id, outputs[i], is_table ? abi::NodeView::Of(table) : op.form->node());
  }
  Send(ended);
  ReleaseRoom(execution.reserved_bytes, ended.response.outputs);
  SettleWrites();
  if (!op.form->traits.writes_resources) return;
  const auto lock = stretches.lock.Take();
  context.variables.NoteWrite(op.form->name, op.handles(), EagerVariables::Written::kRecorded);
  context.variables.CountCall();
  if (!context.variables.is_check_due()) return;
  stretches.End();
  context.variables.CheckDue();
}

enum class Sampled { kKept, kOpLeftOut, kCallLeftOut };

Sampled SampleExecution(Execution& execution) {
  const EagerOp& op = execution.op;
  const EagerFunctions::Traits& traits = op.form->traits;
  // A function that is seldom called must not go unchecked.
  const std::atomic_ref was_sampled(op.form->was_sampled);
  const bool is_first =
      !was_sampled && !was_sampled.exchange(true) && IsFirstOfItsName(op.form->name);
  const bool only_reads = traits.needs == Needs::kNothing ||
                          (traits.needs == Needs::kVariables && !traits.writes_resources);
  if (only_reads && TakesOnlyPlainInputs(op)) {
    const Novelty novelty = is_first ? Novelty::kFirstOfItsKind : Novelty::kSeenBefore;
    return IsEagerOpInSample(novelty) ? Sampled::kKept : Sampled::kOpLeftOut;
  }
  if (traits.needs == Needs::kOther) EndRunOfEagerOps();
  if (traits.needs == Needs::kVariables && !only_reads && op.form->name != "AssignVariableOp")
    NoteEagerUpdate();
  if (!traits.may_be_left_out || is_first || only_reads) return Sampled::kKept;
  if (!IsInSample()) return Sampled::kCallLeftOut;
  std::vector<Tensor> feeds;
  for (const EagerOp::Input& input : op.inputs) {
    if (!IsHandle(input.dtype)) feeds.push_back(FindHost()->eager->Read(input.pointer));
  }
  execution.reserved_bytes = ReserveRoom(feeds);
  return execution.reserved_bytes > 0 ? Sampled::kKept : Sampled::kCallLeftOut;
}

OwnedExecution Begin(abi::TfOp* tf_op, int output_count, abi::TfStatus* status, const void* frame) {
  const abi::EagerApi& api = FindHost()->eager->api();
  const PythonPlace place = TakePythonPlace();
  const std::string_view name = api.op_name(tf_op, status);
  std::shared_ptr<EagerContext> context = FindContext(api.op_context(tf_op, status));
  if (!context) context = AdoptContext(api.op_context(tf_op, status));
  if (!context) {
    if (!StartsWithOneOf(name, {"Destroy", "Delete"}))
      throw Error(
          "a forked process used its parent's eager context; start it with multiprocessing's "
          "\"spawn\"");
    return nullptr;
  }
  // Python places each of its values on a device with this op, whose output is then a feed.
  if (name == "_EagerConst" && !Orders().options.all_ops) return nullptr;
  // While an earlier op's error stands, TensorFlow runs nothing.
  const std::optional<Status> queued = AwaitQueuedOps(*context);
  if (queued && !queued->ok()) return nullptr;

  OwnedExecution execution = NewExecution();
  execution->frame = frame;
  execution->began_in = generation;
  EagerOp& op = execution->op;
  op.form = context->forms.Of(tf_op, status);
  if (op.form->device.find("CUSTOM") != std::string::npos) {
    throw Error(
        "the program ran ops on a custom device, such as DTensor's, which cannot be recorded");
  }
  op.context = std::move(context);
  op.output_count = output_count;
  op.place = place;
  ReadInputs(tf_op, status, op);
  if (const Sampled sampled = IsSampling() ? SampleExecution(*execution) : Sampled::kKept;
      sampled != Sampled::kKept) {
    // Or else the last stretch before a pause would stay open for as long as that lasts.
    if (Orders().is_paused) FlushEagerOps();
    if (sampled == Sampled::kOpLeftOut) return nullptr;
    execution->ticket = EnterLeftOutCall(frame);
    return execution;
  }

  Stretches& stretches = PerProcess<Stretches>();
  execution->lock = stretches.lock.Take();
  if (auto changed = TakeChangedSwitches(*op.context); !changed.empty()) {
    stretches.End();
    RecordInstantCall(op.context->pointer, {.kind = CallKind::kConfigure, .switches = changed});
  }
  if (op.context->is_adopted) op.context->earlier.AdoptInputs(op);
  if (op.context->variables.has_shared()) RecordSharedValues(stretches, op);
  JoinsStretch(op, queued.has_value()) ? BeginInStretch(stretches, *execution)
                                       : BeginOwnCall(stretches, *execution);
  if (op.context->is_adopted) op.context->earlier.RenewKernel(op, tf_op);
  if (!execution->place || op.form->traits.needs == Needs::kNothing) execution->lock.unlock();
  return execution;
}

// Returns false if the op turns out to need a call of its own, which has then been begun and left.
bool EndInStretch(Stretches& stretches, Execution& execution, const Status& status,
                  std::span<abi::TfHandle*> outputs) {
  const int64_t took_ns = MonotonicNs() - execution.start_ns;
  std::unique_lock lock = std::move(execution.lock);
  if (!lock) lock = stretches.lock.Take();
  stretches.lock.CatchUp();
  EagerOp& op = execution.op;
  const auto is_handle = [](abi::TfHandle* output) {
    return IsHandle(FindHost()->eager->api().handle_type(output));
  };
  if (!status.ok() || std::ranges::any_of(outputs, is_handle)) {
    stretches.Withdraw(*execution.place);
    BeginOwnCall(stretches, execution);
    LeaveCall(execution.ticket);
    return false;
  }
  using enum EagerVariables::Written;
  const bool is_recorded = stretches.Finish(op, *execution.place, outputs, took_ns);
  if (op.form->traits.writes_resources)
    op.context->variables.NoteWrite(op.form->name, op.handles(),
                                    is_recorded ? kRecorded : kComputed);
  return true;
}

}  // namespace

Execution* BeginExecution(abi::TfOp* op, int output_count, abi::TfStatus* status,
                          const void* frame) noexcept {
  Execution* execution = nullptr;
  Guarded([&] { execution = Begin(op, output_count, status, frame).release(); });
  return execution;
}

void EndExecution(Execution* execution, abi::TfHandle** outputs, int output_count,
                  const abi::TfStatus* tf_status) noexcept {
  if (execution->ticket.sequence == kLeftOutSequence) {
    LeaveCall(execution->ticket);
    return Recycle()(execution);
  }
  EndRenewal();
  Status status;
  Guarded([&] {
    status = ReadStatus(FindHost()->api, tf_status);
    if (status.ok()) status = AwaitQueuedOps(*execution->op.context).value_or(Status{});
  });
  if (execution->ticket.sequence != 0) LeaveCall(execution->ticket);
  Guarded([&] {
    if (execution->began_in != generation) return;  // Its block has ended meanwhile.
    Stretches& stretches = PerProcess<Stretches>();
    const std::span made(outputs, status.ok() ? output_count : 0);
    if (!execution->place || !EndInStretch(stretches, *execution, status, made))
      EndOwnCall(stretches, *execution, std::move(status), made);
  });
  Recycle()(execution);
}

}  // namespace tfreplay::hook
