// Describes a session's devices, adding what the operating system knows about the hardware.
#pragma once

#include <vector>
#include "tfreplay/cluster.h"

namespace tfreplay {

// `cpu_cores` is how many of this machine's are to be used, or 0 for all. XLA's aliases are left
// out.
std::vector<DeviceProperties> DescribeDevices(const std::vector<Device>& devices, int cpu_cores);

}  // namespace tfreplay
