// Fits a worker, and a recorded ConfigProto, to this machine's GPUs.
#pragma once

#include <string>
#include <vector>

#include "base/file.h"
#include "core/environment.h"
#include "core/runtime_values.h"

namespace tfreplay {

int CountGpus(const std::vector<Device>& devices);

// The folders from which a GPU's driver and XLA may load their parts. Only the user's own
// environment has a say in them, and no recording does.
std::vector<fs::path> GpuToolkits();

// The user's --xla_gpu_cuda_data_dir names a place on this machine, so it overrides a recorded one.
void KeepOwnCudaFolder(Environment& environment);

// Takes and returns a serialised ConfigProto. It drops the recorded machine's choice of GPUs, and
// keeps the program's logical devices and their memory limits if there are enough GPUs for them.
std::string FitToGpus(const std::string& config, int physical_gpus);

// What shows that this machine has a GPU that the user has not hidden. Empty if nothing does.
std::string SignOfGpu(const RuntimeInfo& runtime);

}  // namespace tfreplay
