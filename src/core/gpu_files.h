// Names the files through which a process reaches a GPU: NVIDIA's, those of WSL2, and ROCm's.
#pragma once

#include <array>
#include <string_view>

namespace tfreplay {

// Where a system keeps the libraries, the bitcode and the tools that a driver and XLA load.
constexpr std::array<const char*, 6> kGpuToolkits = {
    "/usr/local/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit",
    "/opt/cuda",       "/usr/lib/wsl",  "/opt/rocm"};

// The other devices in /dev/dri are displays.
inline bool IsGpuDevice(std::string_view path) {
  return path.starts_with("/dev/nvidia") || path.starts_with("/dev/dri/renderD") ||
         path == "/dev/dxg" || path == "/dev/kfd";
}

}  // namespace tfreplay
