#include "runtime/gpus.h"

#include <algorithm>

#include "base/text.h"
#include "core/gpu_files.h"
#include "core/proto_fields.h"
#include "proto/config.pb.h"

namespace tfreplay {
namespace {

constexpr std::string_view kCudaFolderFlag = "--xla_gpu_cuda_data_dir=";

std::string OwnCudaFolder() {
  std::string folder;
  for (const std::string& flag : Split(CurrentEnvironment()["XLA_FLAGS"], ' ')) {
    if (flag.starts_with(kCudaFolderFlag)) folder = flag.substr(kCudaFolderFlag.size());
  }
  return folder;
}

void FitOptions(tf::GPUOptions& options, int gpus) {
  constexpr uint32_t kVirtualDevices = 1;
  const std::string experimental = options.experimental();
  options.clear_visible_device_list();
  options.clear_experimental();
  const auto splits = RepeatedField(experimental, kVirtualDevices);
  if (std::ssize(splits) > gpus) return;
  // TensorFlow wants exactly one visible GPU for each entry.
  std::vector<std::string> visible;
  for (const std::string_view split : splits) {
    AppendBytesField(*options.mutable_experimental(), kVirtualDevices, split);
    visible.push_back(std::to_string(visible.size()));
  }
  if (!visible.empty()) options.set_visible_device_list(Join(visible, ","));
}

}  // namespace

int CountGpus(const std::vector<Device>& devices) {
  return static_cast<int>(std::ranges::count(devices, "GPU", &Device::type));
}

std::vector<fs::path> GpuToolkits() {
  Environment own = CurrentEnvironment();
  std::vector<fs::path> places(kGpuToolkits.begin(), kGpuToolkits.end());
  places.insert(places.end(),
                {OwnCudaFolder(), own["CUDA_HOME"], own["CUDA_PATH"], own["CUDA_ROOT"],
                 own["ROCM_HOME"], own["ROCM_PATH"], own["ROCM_ROOT"]});
  std::vector<fs::path> folders;
  for (const fs::path& place : places) {
    std::error_code error;
    if (fs::path real = fs::canonical(place, error); !error) folders.push_back(std::move(real));
  }
  return folders;
}

void KeepOwnCudaFolder(Environment& environment) {
  const std::string folder = OwnCudaFolder();
  const std::string flag = std::string(kCudaFolderFlag) + folder;
  if (!folder.empty() && !environment["XLA_FLAGS"].ends_with(flag))
    environment["XLA_FLAGS"] += " " + flag;
}

std::string FitToGpus(const std::string& config, int physical_gpus) {
  tf::ConfigProto proto;
  if (!proto.ParseFromString(config)) return config;
  const auto allowed = proto.device_count().find("GPU");
  const int gpus = allowed != proto.device_count().end() ? std::min(allowed->second, physical_gpus)
                                                         : physical_gpus;
  if (proto.has_gpu_options()) FitOptions(*proto.mutable_gpu_options(), gpus);
  if (proto.has_pluggable_device_options())
    FitOptions(*proto.mutable_pluggable_device_options(), gpus);
  return proto.SerializeAsString();
}

std::string SignOfGpu(const RuntimeInfo& runtime) {
  const Environment own = CurrentEnvironment();
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
    const auto chosen = own.find(name);
    if (chosen != own.end() && (chosen->second.empty() || chosen->second.starts_with('-')))
      return "";
  }
  if (!runtime.device_plugin.empty()) return "the device plugin " + runtime.device_plugin;
  // Every WSL2 has /dev/dxg, and many a laptop /dev/kfd. A container may get any one of NVIDIA's.
  for (const auto& [device, library] : {std::pair("/dev/dxg", "/usr/lib/wsl/lib/libcuda.so.1"),
                                        std::pair("/dev/kfd", "/opt/rocm")}) {
    if (std::error_code ignored; fs::exists(device, ignored) && fs::exists(library, ignored))
      return device;
  }
  constexpr std::string_view kNvidia = "/dev/nvidia";
  for (const fs::path& device : Children("/dev")) {
    if (device.native().starts_with(kNvidia) &&
        ParseNumber<int>(device.native().substr(kNvidia.size())))
      return device;
  }
  return "";
}

}  // namespace tfreplay
