// Implements `tfreplay watch`: it replays a source, and reports the tensors inside its calls.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>
#include "tfreplay/debug_publisher.h"
#include "tfreplay/replay.h"
#include "watch/selection.h"

namespace tfreplay {

struct WatchOptions {
  // Its range is that of the watched calls. A model's loading is never watched.
  ReplayOptions replay;
  // A tensor must match one of each list that is not empty.
  std::vector<std::string> nodes;
  std::vector<std::string> ops;
  std::vector<DType> dtypes;
  PublisherOptions publishing;  // Without URLs, only summaries leave TensorFlow.

  // For each tensor, in the order in which they were made. Called on one thread at a time.
  std::function<void(CallId, const DebugTensor&)> on_tensor;
  std::function<void(const std::string&)> warn;
  bool wants_values = false;  // `on_tensor` then gets them, even without URLs.
};

struct WatchResult {
  uint64_t calls = 0;
  uint64_t failed_calls = 0;  // Whether or not they failed when they were recorded.
  std::string first_failure;
  uint64_t tensors = 0;
  uint64_t overrides = 0;
  uint64_t gpu_kernels = 0;  // They matched, but their outputs are out of reach.
  uint64_t disk_bytes = 0;
  std::vector<StandIn> stand_ins;
  std::vector<std::string> problems;  // Of publishing. Each was a warning too.
  // Empty for a model that did not crash or hang, and if every URL failed, which stops the replay.
  std::optional<ReplayResult> replay;
  Status model_status;
  std::vector<std::pair<std::string, Tensor>> model_outputs;
};

// Throws Error, as for a pattern that matches nothing.
WatchResult Watch(Recording& source, const WatchOptions& options);

}  // namespace tfreplay
