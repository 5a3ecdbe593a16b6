#include "trace/memory_use.h"

#include <algorithm>
#include <map>
#include "proto/run_metadata.pb.h"

namespace tfreplay {
namespace {

template <typename Visit>
void ForEachAllocator(const StepTrace& trace, const Visit& visit) {
  tf::NodeExecStats stats;
  tf::AllocatorMemoryUsed used;
  for (const OpRun& op : trace.ops()) {
    if (!stats.ParseFromArray(op.details.data(), static_cast<int>(op.details.size()))) continue;
    for (const std::string& bytes : stats.memory()) {
      if (used.ParseFromString(bytes)) visit(op, used);
    }
  }
}

}  // namespace

std::map<std::pair<uint32_t, std::string>, std::vector<MemoryLevel>> MemoryLevels(
    const StepTrace& trace) {
  std::map<std::pair<uint32_t, std::string>, std::vector<MemoryLevel>> levels, changes;
  ForEachAllocator(trace, [&](const OpRun& op, const tf::AllocatorMemoryUsed& used) {
    const std::pair key(op.device, used.allocator_name());
    if (used.allocator_bytes_in_use() > 0)
      levels[key].push_back({op.end_us(), used.allocator_bytes_in_use()});
    for (const tf::AllocationRecord& record : used.allocation_records())
      changes[key].push_back({record.alloc_micros(), record.alloc_bytes()});
  });
  for (auto& [key, series] : levels) std::ranges::stable_sort(series, {}, &MemoryLevel::time_us);
  for (auto& [key, series] : changes) {
    std::ranges::stable_sort(series, {}, &MemoryLevel::time_us);
    for (uint64_t sum = 0; MemoryLevel & level : series)
      level.bytes = static_cast<int64_t>(sum += level.bytes);
    levels[key] = std::move(series);
  }
  return levels;
}

std::map<std::string, int64_t> GpuPeaks(const StepTrace& trace) {
  std::map<std::string, int64_t> peaks;
  const auto is_gpu = [](const std::string& device) {
    return device.find("GPU") != std::string::npos;
  };
  if (std::ranges::none_of(trace.devices(), is_gpu)) return peaks;
  ForEachAllocator(trace, [&](const OpRun& op, const tf::AllocatorMemoryUsed& used) {
    if (!used.allocator_name().starts_with("GPU")) return;
    int64_t& peak = peaks[trace.devices()[op.device]];
    peak = std::max(peak, used.allocator_bytes_in_use());
  });
  return peaks;
}

}  // namespace tfreplay
