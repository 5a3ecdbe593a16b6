#include "abi/kernel_timer.h"

#include <map>
#include <mutex>
#include "core/proto_fields.h"

namespace tfreplay::abi {
namespace {

// A loop may run for hours inside one call.
constexpr size_t kMostRuns = 1'000'000;

std::string Wrapped(uint32_t number, std::string_view bytes) {
  std::string message;
  AppendBytesField(message, number, bytes);
  return message;
}

std::string NodeOutput(size_t slot, const Tensor& type) {
  constexpr uint32_t kRequestedBytes = 1, kDType = 1, kShape = 2, kAllocation = 4, kSlot = 1,
                     kDescription = 3;
  std::string allocation;
  AppendIntegerField(allocation, kRequestedBytes, type.element_count() * DTypeSize(type.dtype()));
  std::string description =
      Wrapped(kShape, EncodeShape(type.shape())) + Wrapped(kAllocation, allocation);
  AppendIntegerField(description, kDType, static_cast<uint64_t>(type.dtype()));
  std::string output = Wrapped(kDescription, description);
  AppendIntegerField(output, kSlot, slot);
  return output;
}

std::string Label(const KernelNode& node) {
  std::string label = node.name + " = " + node.op + "(";
  for (const std::string& input : node.inputs) label += (label.back() == '(' ? "" : ", ") + input;
  return label + ")";
}

std::string NodeExecStats(const KernelTimer::Run& run) {
  constexpr uint32_t kName = 1, kStartUs = 2, kOpEndUs = 4, kEndUs = 5, kMemory = 6, kOutput = 7,
                     kLabel = 8, kStartNs = 13, kEndNs = 16, kBytesInUse = 5;
  std::string stats = Wrapped(kName, run.node->name) + Wrapped(kLabel, Label(*run.node));
  AppendIntegerField(stats, kStartUs, run.start_ns / 1000);
  for (const uint32_t end : {kOpEndUs, kEndUs})
    AppendIntegerField(stats, end, run.end_ns / 1000 - run.start_ns / 1000);
  AppendIntegerField(stats, kStartNs, run.start_ns);
  AppendIntegerField(stats, kEndNs, run.end_ns - run.start_ns);
  for (size_t slot = 0; slot < run.output_types.size(); ++slot) {
    if (run.output_types[slot].dtype() != DType::kInvalid)
      AppendBytesField(stats, kOutput, NodeOutput(slot, run.output_types[slot]));
  }
  if (run.bytes_in_use > 0) {
    std::string memory = Wrapped(kName, "cpu");
    AppendIntegerField(memory, kBytesInUse, run.bytes_in_use);
    AppendBytesField(stats, kMemory, memory);
  }
  return stats;
}

}  // namespace

void KernelTimer::Open(uint64_t call) {
  const std::lock_guard lock(mutex_);
  calls_[call];
  is_open_ = true;
}

void KernelTimer::Add(uint64_t call, Run run) {
  const std::lock_guard lock(mutex_);
  const auto found = call == 0 ? calls_.begin() : calls_.find(call);
  if (found != calls_.end() && found->second.size() < kMostRuns)
    found->second.push_back(std::move(run));
}

std::string KernelTimer::Close(uint64_t call) {
  constexpr uint32_t kStepStats = 1, kDeviceStats = 1, kDevice = 1, kNodeStats = 2;
  std::unique_lock lock(mutex_);
  const auto closed = calls_.extract(call);
  is_open_ = !calls_.empty();
  lock.unlock();
  if (!closed) return "";

  std::map<std::string_view, std::string> by_device;
  for (const Run& run : closed.mapped())
    AppendBytesField(by_device[run.node->device], kNodeStats, NodeExecStats(run));
  std::string step;
  for (const auto& [device, nodes] : by_device)
    AppendBytesField(step, kDeviceStats, Wrapped(kDevice, device) + nodes);
  return Wrapped(kStepStats, step);
}

}  // namespace tfreplay::abi
