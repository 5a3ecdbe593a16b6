#include "worker/output_taps.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include "core/epoch.h"

namespace tfreplay::worker {

using Stage = TapRun::Stage;

void OutputTaps::Open(CallId call, bool is_watched, const void* frame) {
  const std::lock_guard lock(mutex_);
  calls_[call] = {is_watched, reinterpret_cast<uintptr_t>(frame)};
  if (!is_watched) return;
  TapAnswer answer = Ask(TapBegin{call});
  dtypes_ = std::move(answer.dtypes);
  follows_runs_ = answer.follows_runs;
  may_batch_ = answer.may_batch;
  ++watched_calls_;
}

void OutputTaps::Close(CallId call) {
  const std::lock_guard lock(mutex_);
  auto closed = calls_.extract(call);
  if (!closed.mapped().is_watched) return;
  --watched_calls_;
  writer_.Send(TapEvent(TapEnd{call, std::move(closed.mapped().kernels)}));
}

// A Session keeps its step on the calling thread's stack. Any other kernel goes to the latest call.
CallId OutputTaps::CallOf(uintptr_t step_container) {
  constexpr uintptr_t kDeepest = uintptr_t{64} << 10;
  auto call = std::ranges::find_if(
      calls_, [&](const auto& entry) { return entry.second.frame - step_container < kDeepest; });
  if (call == calls_.end() && !calls_.empty()) --call;
  return call != calls_.end() && call->second.is_watched ? call->first : CallId::kNone;
}

TapAnswer OutputTaps::Ask(const TapEvent& question) {
  writer_.Send(question);
  TapAnswer answer = reader_.Receive<TapAnswer>().value_or(TapAnswer{});
  for (auto& [id, modes] : answer.modes) kernels_.at(id).modes = std::move(modes);
  return answer;
}

// Unless it may wait, it is sent at once, since a kernel may be the last thing that this process
// does.
void OutputTaps::Tell(const TapEvent& event) {
  may_batch_ ? writer_.Queue(event) : void(writer_.Send(event));
}

uint32_t OutputTaps::Note(const std::shared_ptr<const abi::KernelNode>& node, size_t outputs,
                          CallId call) {
  const auto [entry, is_new] = ids_.try_emplace(node.get(), kernels_.size());
  const uint32_t id = entry->second;
  if (is_new) {
    kernels_.push_back({node, std::vector(outputs, TapMode::kOff)});
    kernels_[id].is_ignored = Ask(TapKernel{call, node->definition, node->device,
                                            node->shows_values, static_cast<uint32_t>(outputs)})
                                  .ignores_kernel;
  }
  if (std::exchange(kernels_[id].last_call, call) != call) calls_[call].kernels.push_back(id);
  return id;
}

void OutputTaps::Starts(const std::shared_ptr<const abi::KernelNode>& node,
                        const abi::KernelContext& context) {
  const uintptr_t step = follows_runs_ ? context.step_container() : 0;
  if (step == 0) return;
  const std::lock_guard lock(mutex_);
  const CallId call = CallOf(step);
  if (call == CallId::kNone) return;
  const auto [frame, iteration] = context.loop_position();
  const uint32_t id = Note(node, context.output_count(), call);
  if (!kernels_[id].is_ignored) Tell(TapRun{Stage::kBegan, id, context.token(), frame, iteration});
}

void OutputTaps::Ran(const std::shared_ptr<const abi::KernelNode>& node,
                     const abi::KernelContext& context) {
  // The kernels that an optimiser runs, to fold constants, belong to no step.
  const uintptr_t step = context.step_container();
  if (step == 0) return;
  std::unique_lock lock(mutex_);
  const CallId call = CallOf(step);
  if (call == CallId::kNone) return;
  const uint32_t id = Note(node, context.output_count(), call);
  for (uint32_t slot = 0; slot < kernels_[id].modes.size(); ++slot) {
    if (const TapMode mode = kernels_[id].modes[slot]; mode != TapMode::kOff)
      Show({call, id, slot}, mode, context, lock);
  }
  if (!follows_runs_ || kernels_[id].is_ignored) return;
  const Code code = context.status().code;
  Tell(TapRun{.stage = code == Code::kOk ? Stage::kDone : Stage::kFailed,
              .kernel = id,
              .token = context.token(),
              .code = code});
}

void OutputTaps::Show(TapTensor tensor, TapMode mode, const abi::KernelContext& context,
                      std::unique_lock<std::mutex>& lock) {
  const DType dtype = context.OutputDType(tensor.slot);
  // What a kernel that failed has allocated holds anything.
  if (dtype == DType::kInvalid || IsHandle(dtype) ||
      (!dtypes_.empty() && std::ranges::count(dtypes_, dtype) == 0) || !context.status().ok())
    return;
  lock.unlock();
  const Tensor value = context.OutputAt(tensor.slot);
  if (const auto [frame, iteration] = context.loop_position(); frame != 0)
    tensor.iteration = iteration;
  tensor.is_initialised = value.has_value();
  tensor.summary = SummaryOf(value);
  tensor.value = mode == TapMode::kSummary ? Tensor::Opaque(dtype, value.shape()) : value;
  tensor.waits = mode == TapMode::kBreak;
  tensor.token = context.token();
  lock.lock();

  // A dataset's thread may outlast the call.
  if (!calls_.contains(tensor.call)) return;
  tensor.time_ns = EpochNs();
  const uint32_t slot = tensor.slot;
  const TapEvent message = std::move(tensor);
  if (mode == TapMode::kSummary) return writer_.Queue(message);
  if (mode == TapMode::kValue) return Tell(message);
  const std::optional<Tensor> replacement = Ask(message).replacement;
  if (replacement && !context.ReplaceOutput(slot, *replacement))
    writer_.Send(TapEvent(TapRefused{}));
}

}  // namespace tfreplay::worker
