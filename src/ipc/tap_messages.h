// What a worker tells a watcher about its kernels, on a socket of their own, while calls run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>
#include "ipc/wire.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay::ipc {

// The worker's end.
constexpr int kTapSocket = 5;

enum class TapMode : uint8_t { kOff, kSummary, kValue, kBreak };

// Gets an answer.
struct TapBegin {
  CallId call = CallId::kNone;
};

// A kernel's first run. Kernels are numbered from 0 in the order of these. Gets an answer.
struct TapKernel {
  CallId call = CallId::kNone;
  std::string definition;  // NodeDef.
  std::string device;
  bool on_host = true;
  uint32_t outputs = 0;
};

// Gets an answer if it `waits`.
struct TapTensor {
  CallId call = CallId::kNone;
  uint32_t kernel = 0;
  uint32_t slot = 0;
  int64_t iteration = -1;  // Outside a loop.
  int64_t time_ns = 0;
  bool is_initialised = true;
  TensorSummary summary;
  Tensor value;  // Opaque, unless the mode asks for it.
  bool waits = false;
  uint64_t token = 0;  // See TapRun.
};

// One run of a kernel, if the watcher follows them. Its tensors come just before its end.
struct TapRun {
  enum class Stage : uint8_t { kBegan, kDone, kFailed };
  Stage stage = Stage::kBegan;
  uint32_t kernel = 0;
  uint64_t token = 0;  // Tells it from the others that are running.
  uint64_t frame = 0;  // Of the loop around it.
  int64_t iteration = 0;
  Code code = Code::kOk;
};

// TensorFlow did not take the replacement in the last answer.
struct TapRefused {};

struct TapEnd {
  CallId call = CallId::kNone;
  std::vector<uint32_t> kernels;  // That ran, in the order of their first runs.
};

using TapMessage = std::variant<TapBegin, TapKernel, TapTensor, TapRefused, TapEnd, TapRun>;

struct TapAnswer {
  std::map<uint32_t, std::vector<TapMode>> modes;  // For each output of the kernels that change.
  std::vector<DType> dtypes;  // To a TapBegin: those that are wanted, or none for all.
  std::optional<Tensor> replacement;
  bool follows_runs = false;  // To a TapBegin.
};

void Fields(Is<TensorSummary> auto& m, auto& visit) {
  visit(m.min, m.max, m.mean, m.nans, m.positive_infinities, m.negative_infinities, m.zeros,
        m.hash);
}
void Fields(Is<TapBegin> auto& m, auto& visit) { visit(m.call); }
void Fields(Is<TapKernel> auto& m, auto& visit) {
  visit(m.call, m.definition, m.device, m.on_host, m.outputs);
}
void Fields(Is<TapTensor> auto& m, auto& visit) {
  visit(m.call, m.kernel, m.slot, m.iteration, m.time_ns, m.is_initialised, m.summary, m.value,
        m.waits, m.token);
}
void Fields(Is<TapRun> auto& m, auto& visit) {
  visit(m.stage, m.kernel, m.token, m.frame, m.iteration, m.code);
}
void Fields(Is<TapRefused> auto& /*m*/, auto& /*visit*/) {}
void Fields(Is<TapEnd> auto& m, auto& visit) { visit(m.call, m.kernels); }
void Fields(Is<TapAnswer> auto& m, auto& visit) {
  visit(m.modes, m.dtypes, m.replacement, m.follows_runs);
}

}  // namespace tfreplay::ipc
