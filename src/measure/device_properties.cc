#include "measure/device_properties.h"

#include <unistd.h>

#include <algorithm>
#include <set>
#include "base/file.h"
#include "base/text.h"
#include "runtime/machine.h"

namespace tfreplay {
namespace {

// TensorFlow gives every CPU a made-up 256 MB.
int64_t HostMemoryLimit() {
  int64_t limit = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const char* path :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    limit = std::min(limit, ParseNumber<int64_t>(Abridged(KernelFile(path), 32)).value_or(limit));
  }
  return limit;
}

void DescribeCpu(DeviceProperties& cpu, int cores) {
  const Machine machine = ThisMachine();
  const auto kilohertz = ParseNumber<double>(
      Abridged(KernelFile("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq"), 32));
  cpu.model = machine.cpu_model;
  cpu.cores = cores > 0 ? std::min(cores, machine.cores) : machine.cores;
  cpu.frequency_mhz =
      kilohertz
          ? *kilohertz / 1000
          : ParseNumber<double>(FirstValue(KernelFile("/proc/cpuinfo"), "cpu MHz")).value_or(0);
  cpu.l1_cache_bytes = std::max(0L, sysconf(_SC_LEVEL1_DCACHE_SIZE));
  cpu.l2_cache_bytes = std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE));
  cpu.l3_cache_bytes = std::max(0L, sysconf(_SC_LEVEL3_CACHE_SIZE));
  cpu.memory_limit_bytes = HostMemoryLimit();
}

// The driver's order need not be TensorFlow's, so this is known only if all GPUs are alike.
std::string GpuModel() {
  std::set<std::string> models;
  std::error_code ignored;
  for (const auto& gpu : fs::directory_iterator("/proc/driver/nvidia/gpus", ignored))
    models.insert(FirstValue(KernelFile(gpu.path() / "information"), "Model"));
  return models.size() == 1 ? *models.begin() : "";
}

}  // namespace

std::vector<DeviceProperties> DescribeDevices(const std::vector<Device>& devices, int cpu_cores) {
  std::vector<DeviceProperties> described;
  for (const Device& device : devices) {
    if (device.type.starts_with("XLA_")) continue;
    DeviceProperties& properties = described.emplace_back(DeviceProperties{
        .name = device.name, .type = device.type, .memory_limit_bytes = device.memory_bytes});
    if (device.type == "CPU") DescribeCpu(properties, cpu_cores);
    if (device.type == "GPU") properties.model = GpuModel();
  }
  return described;
}

}  // namespace tfreplay
