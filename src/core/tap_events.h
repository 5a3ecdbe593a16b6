// A tap reads a kernel's outputs before TensorFlow's executor hands them on. These are the events
// that a runtime's taps send to a TapListener (runtime/launcher.h) while calls run, as plain data.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tfreplay/call.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {

constexpr const char* kCannotReadGpu = "tensors on a GPU can be read only from TensorFlow 2.10 on";

// What is sent for one output. With kBreak the kernel waits for the answer, which may replace it.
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
  bool shows_values = true;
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

// One run of a kernel, if the listener follows them. Its tensors come just before its end.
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

using TapEvent = std::variant<TapBegin, TapKernel, TapTensor, TapRefused, TapEnd, TapRun>;

struct TapAnswer {
  std::map<uint32_t, std::vector<TapMode>> modes;  // For each output of the kernels that change.
  std::vector<DType> dtypes;  // To a TapBegin: those that are wanted, or none for all.
  std::optional<Tensor> replacement;
  bool follows_runs = false;  // To a TapBegin.
  // To a TapBegin: events may wait to be sent together, and so be lost if the call never ends.
  bool may_batch = false;
  bool ignores_kernel = false;  // To a TapKernel: not even its runs are wanted.
};

}  // namespace tfreplay
