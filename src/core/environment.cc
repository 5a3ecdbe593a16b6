#include "core/environment.h"

#include <unistd.h>

#include <algorithm>
#include <array>

namespace tfreplay {

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

bool SteersTensorFlow(std::string_view name) {
  // The prefix TF_ alone would be too wide: Terraform keeps its secrets there, and TF_CONFIG holds
  // addresses.
  static constexpr auto kPrefixes =
      std::to_array<std::string_view>({"TF_ENABLE_",
                                       "TF_DISABLE_",
                                       "TF_XLA_FLAGS",
                                       "TF_NUM_",
                                       "TF_DETERMINISTIC_",
                                       "TF_CUDNN_",
                                       "TF_CUBLAS",
                                       "TF_USE_",
                                       "TF_ONEDNN_",
                                       "TF_MKL_",
                                       "TF_SET_ONEDNN_",
                                       "TF_AUTO_MIXED_",
                                       "TF_GPU_",
                                       "TF_FORCE_GPU_",
                                       "TF_AUTOTUNE_",
                                       "TF_FP16_",
                                       "TF_RUN_",
                                       "TF_OVERRIDE_GLOBAL_THREADPOOL",
                                       "TF_SYNC_ON_FINISH",
                                       "TF_FLAG_",
                                       "TF_DATA_EXPERIMENT_OPT_",
                                       "TF_CONV2D_USE_FP16_ACCUMULATE",
                                       "TF_MATMUL_AUTOTUNE_",
                                       "TF_DEBUG_CUDNN_RNN",
                                       "TF_EAGER_ENABLE_",
                                       "TF_JITRT_FLAGS",
                                       "TF_FORCE_UNIFIED_MEMORY",
                                       "TF_PER_DEVICE_MEMORY_LIMIT_MB",
                                       "TF_DEVICE_MIN_SYS_MEMORY_IN_MB",
                                       "TF_MIN_GPU_MULTIPROCESSOR_COUNT",
                                       "TF_CUDA_HOST_MEM_LIMIT_IN_MB",
                                       "TF_CUDA_MALLOC_ASYNC_",
                                       "TF_CUDA_PLATFORM_GPU_DEVICE_SCHEDULE",
                                       "TF_CUFFT_",
                                       "CUDA_LAUNCH_BLOCKING",
                                       "NCCL_MIN_NCHANNELS",
                                       "NCCL_MAX_NCHANNELS",
                                       "NCCL_NTHREADS",
                                       "TF_CPU_ALLOCATOR_USE_BFC",
                                       "TF_CPU_BFC_MEM_LIMIT_IN_MB",
                                       "TF_ROCM_",
                                       "NCCL_ALGO",
                                       "NCCL_PROTO",
                                       "MKL_DYNAMIC",
                                       "OMP_DYNAMIC",
                                       "TENSORFLOW_USE_",
                                       "XLA_FLAGS",
                                       "OMP_NUM_THREADS",
                                       "KMP_BLOCKTIME",
                                       "KMP_AFFINITY",
                                       "MKL_NUM_THREADS",
                                       "MKL_CBWR",
                                       "MKL_ENABLE_INSTRUCTIONS",
                                       "ONEDNN_MAX_CPU_ISA",
                                       "ONEDNN_CPU_ISA_HINTS",
                                       "ONEDNN_DEFAULT_FPMATH_MODE",
                                       "DNNL_MAX_CPU_ISA",
                                       "DNNL_CPU_ISA_HINTS",
                                       "DNNL_DEFAULT_FPMATH_MODE",
                                       "NVIDIA_TF32_OVERRIDE",
                                       "CUBLAS_WORKSPACE_CONFIG"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

Environment SteeringPart(Environment environment) {
  std::erase_if(environment, [](const auto& entry) { return !SteersTensorFlow(entry.first); });
  return environment;
}

}  // namespace tfreplay
