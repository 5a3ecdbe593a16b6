#include "hook/value_taps.h"

#include <mutex>
#include <set>

#include "abi/kernel_taps.h"
#include "core/digest.h"
#include "core/op_names.h"
#include "hook/connection.h"
#include "hook/dataset_samples.h"
#include "hook/eager_capture.h"
#include "hook/earlier_state.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"
#include "hook/race_log.h"

namespace tfreplay::hook {
namespace {

std::atomic<bool> records_collectives = false;

// A collective's kernel calls itself again once it has met its peers.
struct RunningCollectives {
  std::mutex mutex;
  std::set<uint64_t> tokens;
};

// Returns whether this run is to be recorded.
bool StartCollective(const abi::KernelContext& kernel) noexcept {
  bool is_new = false;
  if (!records_collectives) return false;
  Guarded([&] {
    RunningCollectives& running = PerProcess<RunningCollectives>();
    const std::lock_guard lock(running.mutex);
    is_new = running.tokens.insert(kernel.token()).second;
  });
  return is_new;
}

void EndCollective(const abi::KernelContext& kernel) noexcept {
  RunningCollectives& running = PerProcess<RunningCollectives>();
  const std::lock_guard lock(running.mutex);
  running.tokens.erase(kernel.token());
}

void ReadResult(const abi::KernelContext& kernel, OutsideValue& value) {
  value.status = kernel.status();
  if (!value.status.ok() || value.kind == OutsideKind::kWritten) return;
  auto contents = value.op.ends_with("AsOptional") ? kernel.OptionalContents() : std::nullopt;
  value.is_optional = contents.has_value();
  if (contents) {
    value.outputs = std::move(*contents);
  } else {
    const bool may_hold_dataset =
        value.kind == OutsideKind::kInvocation || value.kind == OutsideKind::kReduction;
    value.outputs = may_hold_dataset ? kernel.OutputsToFeed() : kernel.Outputs();
  }
}

void CopyInputs(abi::KernelRun& run, int first) {
  // In an invocation, the ops that pack variants are compared, and the sample has its own limit.
  const bool is_in_call = run.sample == 0;
  std::vector<Tensor> inputs = is_in_call && FeedsDataset(run.value.op)
                                   ? run.context.UnpackedInputs()
                                   : run.context.InputsFrom(first);
  if (is_in_call && WritesCheckpoint(run.value.op)) run.value.draws = AbridgeCheckpoint(inputs);
  if (FeedsDataset(run.value.op)) {
    run.value.draws = DigestOfLargeInputs(inputs);
    for (Tensor& input : inputs) {
      if (IsLargeDatasetInput(input)) input = Tensor::Opaque(input.dtype(), input.shape());
    }
  }
  run.value.inputs = abi::Owned(std::move(inputs));
}

void AddRunToSample(const abi::KernelRun& run) {
  OutsideValue value = run.value;
  if (run.role == abi::InvocationRole::kBoundary) value.kind = OutsideKind::kInvocation;
  if (value.kind == OutsideKind::kNone) return;
  if (!IsDraws(value.kind)) ReadResult(run.context, value);
  value.outputs = abi::Owned(std::move(value.outputs));
  value.direct = true;
  AddToSample(run.sample, std::move(value));
}

// A value that a dataset's thread takes between calls is not recorded. A replay gets its effect
// from the iterator's recorded elements.
void SendRun(abi::KernelRun& run) {
  OutsideValue& value = run.value;
  if (value.kind == OutsideKind::kNone || !AnyCallIsOpen()) return;
  const uint64_t call = CallOf(run.context);
  if (call == kLeftOutSequence) return;
  if (!IsDraws(value.kind)) {
    ReadResult(run.context, value);
  } else if (!Orders().options.draws) {
    return;
  }
  if (!FirstHandedOutInput(value.op)) value.inputs.clear();
  Send(ipc::Took{call, std::move(value)});
}

class ValueRecorder final : public abi::TapHandler {
 public:
  // TensorFlow makes the kernels of a nested function when it first runs, on any of its threads.
  [[nodiscard]] bool MayRunInInvocation(const abi::NodeView& /*node*/,
                                        bool is_direct) const noexcept override {
    return !is_direct || abi::ThisThreadsDatasetWork().is_inside;
  }

  [[nodiscard]] bool follows_invocation() const noexcept override { return AnySampleIsOpen(); }

  // The inputs are copied before the kernel runs, since a Python function may change them in place.
  bool Before(abi::KernelRun& run) noexcept override {
    EndRenewal();
    if (run.value.kind == OutsideKind::kCollective && !StartCollective(run.context))
      run.value.kind = OutsideKind::kNone;
    if (run.value.op == "EagerPyFunc") EnterPyFunction();
    run.sample = SampleOf(run.context);
    const bool is_sampled = run.sample != 0;
    std::optional<int> first = FirstHandedOutInput(run.value.op);
    if (is_sampled && run.role == abi::InvocationRole::kBoundary) first = first.value_or(0);
    if (first && (is_sampled || (run.value.kind != OutsideKind::kNone && AnyCallIsOpen())))
      Guarded([&] { CopyInputs(run, *first); });
    if (run.value.kind == OutsideKind::kReduction) StartRecordingLoop();
    if (run.value.op == kSaveDataset) room_for_elements_ = kMostBytesOfOneDataset;
    return true;
  }

  void After(abi::KernelRun& run) noexcept override {
    if (run.value.op == "EagerPyFunc") LeavePyFunction(run.context);
    if (run.value.kind == OutsideKind::kCollective) EndCollective(run.context);
    // The elements' digest is needed only if some of them were left out.
    if (run.value.op == kSaveDataset && room_for_elements_.exchange(0) > 0) run.value.draws.clear();
    Guarded([&] {
      if (run.sample != 0) AddRunToSample(run);
      SendRun(run);
    });
    // A random op of a stretch holds that lock already.
    if (CallOfThisThread() != ipc::kStretchSequence) SettleOverdueEagerOps();
  }

  [[nodiscard]] bool wants_saved_element() const noexcept override {
    return room_for_elements_ > 0;
  }

  void SavesElement(OutsideValue& value) noexcept override {
    for (const Tensor& tensor : value.inputs)
      room_for_elements_ -= static_cast<int64_t>(tensor.bytes().size() + sizeof(value));
    Guarded([&] { Send(ipc::Took{0, std::move(value)}); });
  }

  void SeedsXla(OutsideValue& value) noexcept override {
    if (AnyCallIsOpen() && Orders().options.draws && CallOfThisThread() != kLeftOutSequence)
      Guarded([&] { Send(ipc::Took{CallOfThisThread(), value}); });
  }

  void Drew(uint64_t number) noexcept override {
    NoteDrawnNumber(number);
    NoteSampleStep(number);
  }

 private:
  std::atomic<int64_t> room_for_elements_{0};
};

}  // namespace

void RecordCollectives() noexcept { records_collectives = true; }

Captures TapValues(const Host& host) {
  static constinit ValueRecorder recorder;

  FollowRacingKernels();
  const bool values = TapKernels(host.api, host.layout, recorder);
  return {.values = values, .dataset_functions = values && SampleDatasetFunctions()};
}

}  // namespace tfreplay::hook
