#include "hook/eager_capture.h"

#include <algorithm>
#include <utility>

#include "core/op_names.h"
#include "hook/bundler.h"
#include "hook/connection.h"
#include "hook/eager_functions.h"
#include "hook/eager_handles.h"
#include "hook/eager_variables.h"
#include "hook/host.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

struct Context {
  explicit Context(abi::TfContext* context)
      : pointer(context), functions(context), variables(context) {}

  abi::TfContext* pointer;
  EagerFunctions functions;
  EagerVariables variables;
  // As last recorded.
  std::atomic<bool> ops_as_functions{false};
  std::atomic<bool> compiles_ops{false};
  std::atomic<bool> is_deterministic{false};
};

struct Contexts {
  std::mutex mutex;
  std::map<abi::TfContext*, std::shared_ptr<Context>> known;
};

// Returns null for a context whose creation this process did not record, such as its parent's in a
// forked child.
std::shared_ptr<Context> Find(abi::TfContext* pointer) {
  Contexts& contexts = PerProcess<Contexts>();
  const std::lock_guard lock(contexts.mutex);
  const auto found = contexts.known.find(pointer);
  return found != contexts.known.end() ? found->second : nullptr;
}

// Python sets these switches through functions that the hook cannot intercept, so it polls them
// before each call.
void RecordChangedSwitches(const Host& host, Context& context) {
  std::map<std::string, bool> changed;
  const auto poll = [&](const char* name, std::atomic<bool>& known, auto* query,
                        auto... arguments) {
    if (query == nullptr) return;
    if (const bool on = query(arguments...); known.exchange(on) != on) changed[name] = on;
  };
  poll(abi::kOpsAsFunctions, context.ops_as_functions, host.runs_ops_as_functions, context.pointer);
  poll(abi::kCompileOps, context.compiles_ops, host.compiles_ops, context.pointer);
  poll(abi::kDeterminism, context.is_deterministic, host.is_deterministic);
  if (!changed.empty())
    RecordInstantCall(context.pointer, {.kind = CallKind::kConfigure, .switches = changed});
}

}  // namespace

struct Execution {
  std::shared_ptr<Context> context;
  std::string op;
  std::string attrs;  // NameAttrList.
  std::vector<HandleId> inputs;
  bool writes = false;
  HandleId first_output = HandleId::kNone;
  Ticket ticket;

  [[nodiscard]] abi::NodeView node() const {
    return {.name = op, .op = op, .attrs = abi::AttrsIn(attrs, abi::field::kNamedAttr)};
  }
};

namespace {

std::unique_ptr<Execution> Begin(abi::TfOp* op, int output_count, const void* frame) {
  const Host& host = *FindHost();
  const abi::EagerApi& api = host.eager->api();
  const auto status = NewStatus(host.api);
  const std::string_view name = api.op_name(op, status.get());
  std::shared_ptr<Context> context = Find(api.op_context(op, status.get()));
  if (!context) {
    if (!StartsWithOneOf(name, {"Destroy", "Delete"}))
      throw Error(
          "a forked process used its parent's eager context; start it with multiprocessing's "
          "\"spawn\"");
    return nullptr;
  }

  std::vector<abi::TfHandle*> inputs(api.input_count(op, status.get()));
  for (int i = 0; abi::TfHandle * &input : inputs) input = api.input(op, i++, status.get());
  const auto is_handle = [&](abi::TfHandle* input) { return IsHandle(api.handle_type(input)); };
  const EagerFunctions::Traits traits = context->functions.Use(name);
  if (!traits.touches_state && std::ranges::none_of(inputs, is_handle) &&
      !Orders().options.all_ops) {
    Orders().stateless_ops.fetch_add(1, std::memory_order_relaxed);
    return nullptr;
  }

  const auto attrs = Own(host.api.new_buffer(), host.api.delete_buffer);
  api.serialise_attrs(api.op_attrs(op), attrs.get(), status.get());
  auto execution = std::make_unique<Execution>(
      Execution{.context = context,
                .op = std::string(name),
                .attrs = {static_cast<const char*>(attrs->data), attrs->length},
                .first_output = ReserveHandleIds(output_count)});
  abi::NodeView node = execution->node();
  node.device = api.op_device(op, status.get());
  for (const std::string_view callee : node.CalleeNames())
    execution->writes |= context->functions.Use(callee).writes_resources;

  Request request{.kind = CallKind::kExecute,
                  .graph = node.AsGraph(),
                  .targets = {execution->op},
                  .output_count = output_count,
                  .first_output = execution->first_output};
  for (abi::TfHandle* input : inputs) {
    request.feeds.push_back(is_handle(input) ? Tensor::Opaque(api.handle_type(input), {})
                                             : host.eager->Read(input));
    request.feed_handles.push_back(is_handle(input) ? IdOf(input) : HandleId::kNone);
  }
  execution->inputs = request.feed_handles;
  RecordChangedSwitches(host, *context);
  context->variables.BeforeCall(name, execution->inputs);
  execution->ticket = BeginCall(context->pointer, "", std::move(request), frame);
  return execution;
}

void End(const Execution& execution, std::span<abi::TfHandle*> outputs,
         const abi::TfStatus* status) {
  const Host& host = *FindHost();
  Context& context = *execution.context;
  ipc::Ended ended{.sequence = execution.ticket.sequence,
                   .response = {ReadStatus(host.api, status)}};
  for (size_t i = 0; i < outputs.size() && ended.response.status.ok(); ++i) {
    if (!IsHandle(ended.response.outputs.emplace_back(host.eager->Read(outputs[i])).dtype()))
      continue;
    const HandleId id = Offset(execution.first_output, i);
    AddHandle(outputs[i], {context.pointer, id});
    context.variables.Add(id, outputs[i], execution.node());
  }
  Send(std::move(ended));
  SettleWrites();
  if (execution.writes) context.variables.AfterWrite(execution.op, execution.inputs);
}

}  // namespace

void CaptureNewContext(const Ticket& ticket, abi::TfContext* context,
                       const abi::TfStatus* status) noexcept {
  if (ticket.sequence == 0) return;
  LeaveCall(ticket);
  Guarded([&] {
    const Host& host = *FindHost();
    ipc::Ended ended{
        ticket.sequence, reinterpret_cast<uintptr_t>(context), "", {ReadStatus(host.api, status)}};
    if (context != nullptr) ended.response.devices = host.eager->Devices(context);
    Send(std::move(ended));
    if (context == nullptr) return;

    auto made = std::make_shared<Context>(context);
    // The recorded environment already has the initial value, so only a change is recorded.
    made->is_deterministic = host.is_deterministic != nullptr && host.is_deterministic();
    Contexts& contexts = PerProcess<Contexts>();
    const std::lock_guard lock(contexts.mutex);
    contexts.known[context] = std::move(made);
  });
}

void CaptureContextDeletion(abi::TfContext* pointer) noexcept {
  Guarded([&] {
    const auto context = Find(pointer);
    if (!context) return;
    context->variables.ReadAllUpdated();
    Send(ipc::Deleted{reinterpret_cast<uintptr_t>(pointer)});
    Contexts& contexts = PerProcess<Contexts>();
    // `context` outlives the lock on purpose: deleting its variables' handles enters the hook
    // again.
    const std::lock_guard lock(contexts.mutex);
    contexts.known.erase(pointer);
  });
}

void CaptureClearedCaches(abi::TfContext* context) noexcept {
  Guarded([&] {
    if (Find(context)) RecordInstantCall(context, {.kind = CallKind::kClearCaches});
  });
}

void CaptureRemovedFunction(abi::TfContext* pointer, const char* name) noexcept {
  Guarded([&] {
    const auto context = Find(pointer);
    if (!context) return;
    context->functions.NoteRemoval(name);
    context->variables.ForgetFunction(name);
  });
}

void CaptureSwitch(abi::TfContext* context, const char* name, bool on) noexcept {
  Guarded([&] {
    if (Find(context))
      RecordInstantCall(context, {.kind = CallKind::kConfigure, .switches = {{name, on}}});
  });
}

Execution* BeginExecution(abi::TfOp* op, int output_count, const void* frame) noexcept {
  Execution* execution = nullptr;
  Guarded([&] { execution = Begin(op, output_count, frame).release(); });
  return execution;
}

void EndExecution(Execution* execution, abi::TfHandle** outputs, int output_count,
                  const abi::TfStatus* status) noexcept {
  LeaveCall(execution->ticket);
  Guarded([&] { End(*execution, {outputs, static_cast<size_t>(output_count)}, status); });
  delete execution;
}

void ReadUpdatedVariablesOfContexts() noexcept {
  Guarded([] {
    Contexts& contexts = PerProcess<Contexts>();
    std::unique_lock lock(contexts.mutex);
    const auto known = contexts.known;
    lock.unlock();
    for (const auto& [pointer, context] : known) context->variables.ReadAllUpdated();
  });
}

void CaptureHandleCopy(abi::TfHandle* original, abi::TfHandle* copy) noexcept {
  Guarded([&] { AddCopy(original, copy); });
}

void CaptureHandleDeletion(abi::TfHandle* handle) noexcept {
  Guarded([&] {
    const auto owner = RemoveHandle(handle);
    if (const auto context = owner ? Find(owner->context) : nullptr)
      context->variables.Release(owner->id);
  });
}

}  // namespace tfreplay::hook
