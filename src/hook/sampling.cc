#include "hook/sampling.h"

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "core/byte_count.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

struct CallSampler {
  std::atomic<uint64_t> position;
  std::atomic<uint64_t> reserved_bytes;
  std::atomic<uint64_t> output_bytes;  // The largest of late.
  std::atomic<uint64_t> seen_requests;
  std::atomic<int> calls_to_send;
  std::mutex mutex;
  std::unordered_set<size_t> hashed_names;
};

struct RunOfOps {
  int ops_left = 0;
  bool is_kept = false;
};
thread_local RunOfOps run_of_ops;
// Training has to send its updates. The ops that compute them are smaller than their results.
thread_local int ops_of_training_left = 0;

// The collector asks for a snapshot when a pause begins, and only a call that is sent takes one.
bool MayOweSnapshot(const ipc::Control& orders) {
  constexpr int kCallsForAllSessions = 16;
  CallSampler& sampler = PerProcess<CallSampler>();
  if (const uint64_t requests = orders.stretch_breaks; requests != sampler.seen_requests) {
    sampler.seen_requests = requests;
    sampler.calls_to_send = kCallsForAllSessions;
  }
  return sampler.calls_to_send > 0 && sampler.calls_to_send-- > 0;
}

}  // namespace

// Steps of the golden ratio around a circle hit an arc evenly, and fall in with no period of the
// program's.
bool IsInSample() noexcept {
  constexpr uint64_t kGoldenStep = 0x9E3779B97F4A7C15;
  constexpr double kCircle = 0x1p64;
  ipc::Control& orders = Orders();
  if (orders.is_paused) {
    if (MayOweSnapshot(orders)) return true;
    orders.paused_calls.fetch_add(1, std::memory_order_relaxed);
    return false;
  }
  if (!orders.options.samples()) return true;
  const uint64_t position =
      PerProcess<CallSampler>().position.fetch_add(kGoldenStep, std::memory_order_relaxed);
  if (static_cast<double>(position) < orders.options.sample * kCircle) return true;
  orders.unsampled_calls.fetch_add(1, std::memory_order_relaxed);
  return false;
}

bool IsFirstOfItsName(std::string_view name) {
  CallSampler& sampler = PerProcess<CallSampler>();
  const std::lock_guard lock(sampler.mutex);
  return sampler.hashed_names.insert(std::hash<std::string_view>()(name)).second;
}

uint64_t ReserveRoom(std::span<const Tensor> feeds) noexcept {
  // For the call's names and values from outside, and for the small messages that are never
  // dropped.
  constexpr uint64_t kMargin = 128 << 10;
  CallSampler& sampler = PerProcess<CallSampler>();
  const uint64_t outputs = sampler.output_bytes;
  const uint64_t bytes = ByteCount(feeds) + outputs + outputs / 4 + 1024;
  // The few calls that a pause sends wait for room, as all do without a sample.
  if (sampler.reserved_bytes.fetch_add(bytes) + bytes + kMargin <= RoomInBuffer() ||
      !Orders().options.samples())
    return bytes;
  sampler.reserved_bytes -= bytes;
  // Or else one huge result would end the sampling for good.
  sampler.output_bytes = outputs - outputs / 1024;
  ++Orders().dropped_calls;
  return 0;
}

void ReleaseRoom(uint64_t reserved, std::span<const Tensor> outputs) noexcept {
  if (reserved == 0) return;
  CallSampler& sampler = PerProcess<CallSampler>();
  const uint64_t earlier = sampler.output_bytes;
  sampler.output_bytes = std::max(ByteCount(outputs), earlier - earlier / 16);
  sampler.reserved_bytes -= reserved;
}

bool IsEagerOpInSample(Novelty novelty) noexcept {
  constexpr int kLongestRun = 4096;
  if (Orders().is_paused)
    return MayOweSnapshot(Orders()) || (ops_of_training_left > 0 && ops_of_training_left-- > 0);
  if (novelty == Novelty::kFirstOfItsKind) run_of_ops = {kLongestRun, true};
  if (run_of_ops.ops_left-- > 0) return run_of_ops.is_kept;
  const uint64_t reserved = IsInSample() ? ReserveRoom({}) : 0;
  PerProcess<CallSampler>().reserved_bytes -= reserved;
  run_of_ops = {kLongestRun, reserved > 0};
  return run_of_ops.is_kept;
}

void NoteEagerUpdate() noexcept {
  constexpr int kLongestStep = 1 << 16;
  ops_of_training_left = kLongestStep;
}

void EndRunOfEagerOps() noexcept { run_of_ops.ops_left = 0; }

}  // namespace tfreplay::hook
