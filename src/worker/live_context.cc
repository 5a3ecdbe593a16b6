#include "worker/live_context.h"

#include <algorithm>
#include <map>

#include "core/op_names.h"
#include "core/proto_fields.h"
#include "worker/memory_meter.h"

namespace tfreplay::worker {

std::vector<abi::Eager::Handle> LiveContext::HandlesFor(const Request& request) {
  std::vector<abi::Eager::Handle> inputs(request.feeds.size());
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const auto found = handles_.find(request.FeedHandle(i)); found != handles_.end())
      inputs[i] = found->second;
  }
  return inputs;
}

void LiveContext::Release(const std::vector<HandleId>& handles) {
  for (const HandleId id : handles) {
    std::unique_lock lock(mutex_);
    const auto released = handles_.extract(id);
    lock.unlock();
  }
}

Response LiveContext::Execute(const Request& request, std::vector<abi::Eager::Handle> inputs) {
  const auto status = NewStatus(api_);
  // The switch is the whole process's, and a Session's run may have set it.
  if (set_tf32_ != nullptr && RunsEagerly(request.kind)) set_tf32_(uses_tf32_);
  switch (request.kind) {
    case CallKind::kExecute:
      return RunOp(request, std::move(inputs));
    case CallKind::kEagerOps:
      return ProgramFor(request)->Run(eager_, context_.get(),
                                      WithFeeds(request, std::move(inputs)));
    case CallKind::kAddFunction:
      AddFunctions(request.graph, status.get());
      break;
    case CallKind::kRemoveFunction:
      // It may never have been added here, if it cannot run.
      for (const std::string& name : request.targets)
        eager_.api().remove_function(context_.get(), name.c_str(), NewStatus(api_).get());
      break;
    case CallKind::kClearCaches:
      eager_.api().clear_caches(context_.get());
      break;
    case CallKind::kConfigure:
      SetSwitches(request.switches, status.get());
      break;
    default:
      return {{Code::kUnimplemented, "an eager context has no call of this kind"}};
  }
  return {ReadStatus(api_, status.get())};
}

std::vector<abi::Eager::Handle> LiveContext::WithFeeds(
    const Request& request, std::vector<abi::Eager::Handle> inputs) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i]) inputs[i] = eager_.MakeHandle(memory_meter::Counted(request.feeds[i]));
  }
  return inputs;
}

// The steps of a loop share one program, and so a tap sees the same kernels in each.
std::shared_ptr<const EagerProgram> LiveContext::ProgramFor(const Request& request) {
  constexpr size_t kMostPrograms = 16;
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      programs_, [&](const auto& program) { return program->Serves(request); });
  if (found != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, found);
  } else {
    programs_.push_front(std::make_shared<EagerProgram>(request));
    if (programs_.size() > kMostPrograms) programs_.pop_back();
  }
  return programs_.front();
}

Response LiveContext::RunOp(const Request& request, std::vector<abi::Eager::Handle> inputs) {
  inputs = WithFeeds(request, std::move(inputs));
  const auto node = abi::NodeView::Of(BytesField(request.graph, abi::field::kGraphNode));
  if (ReadsDataService(request.targets.empty() ? "" : request.targets.front()))
    AddFunctions(request.graph, NewStatus(api_).get());
  abi::Eager::Result result = eager_.Execute(context_.get(), node, inputs, request.output_count);
  Response response{std::move(result.status)};
  for (size_t i = 0; i < result.outputs.size(); ++i) {
    Tensor& output = response.outputs.emplace_back(eager_.Read(result.outputs[i].get()));
    if (request.Keeps(i)) output = Tensor::Opaque(output.dtype(), output.shape());
    if (!IsHandle(output.dtype()) && !request.Keeps(i)) continue;
    const std::lock_guard lock(mutex_);
    if (request.first_output != HandleId::kNone)
      handles_[Offset(request.first_output, i)] = result.outputs[i];
  }
  return response;
}

void LiveContext::AddFunctions(std::string_view graph, abi::TfStatus* status) {
  namespace field = abi::field;
  for (const std::string_view function :
       RepeatedField(BytesField(graph, field::kGraphLibrary), field::kLibraryFunction)) {
    const std::string name(
        BytesField(BytesField(function, field::kFunctionSignature), field::kName));
    if (api_.get_code(status) == 0 &&
        eager_.api().has_function(context_.get(), name.c_str()) == 0) {
      eager_.api().add_function(context_.get(), function.data(), function.size(), status);
    }
  }
}

// A version that lacks a switch goes its own way, which is part of what a replay is to show.
void LiveContext::SetSwitch(const std::string& name, bool on, abi::TfStatus* status) {
  static const std::map<std::string_view, const char*> kSetters = {
      {kOpsAsFunctions, "TFE_ContextSetRunEagerOpAsFunction"},
      {kCompileOps, "TFE_ContextSetJitCompileRewrite"},
      {kSoftPlacement, "TFE_ContextSetSoftDevicePlacement"}};
  if (const auto setter = kSetters.find(name); setter != kSetters.end()) {
    if (auto* set = api_.library.Find<void(abi::TfContext*, bool, abi::TfStatus*)>(setter->second))
      set(context_.get(), on, status);
  } else if (name == kDeterminism) {
    if (const abi::Setter set = abi::FindDeterminismSetter(api_.library)) set(on);
  } else if (name == kTf32) {
    uses_tf32_ = on;
  }
}

void LiveContext::SetSwitches(const std::map<std::string, bool>& switches, abi::TfStatus* status) {
  for (const auto& [name, on] : switches) SetSwitch(name, on, status);
}

}  // namespace tfreplay::worker
