// Names the files through which a process reaches a GPU: NVIDIA's, those of WSL2, and ROCm's.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace tfreplay {

// A driver opens what is in /dev under a name that starts with one of these.
constexpr std::array<std::string_view, 4> kGpuDevicePrefixes = {"/dev/nvidia", "/dev/dxg",
                                                                "/dev/kfd", "/dev/dri"};

// Where a system keeps the libraries, the bitcode and the tools that a driver and XLA load.
constexpr std::array<const char*, 6> kGpuToolkits = {
    "/usr/local/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit",
    "/opt/cuda",       "/usr/lib/wsl",  "/opt/rocm"};

inline bool IsGpuDevice(std::string_view path) {
  return std::ranges::any_of(kGpuDevicePrefixes,
                             [&](std::string_view prefix) { return path.starts_with(prefix); });
}

}  // namespace tfreplay
