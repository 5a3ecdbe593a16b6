// A KernelLog lists every kernel that one call ran, with all of its outputs. The worker reports
// them through its taps. Only small values stay in memory; the rest are kept in a file.
#pragma once

#include <deque>
#include <unordered_map>

#include "compare/trial.h"
#include "core/tap_events.h"
#include "explain/loop_frames.h"
#include "proto/graph.pb.h"

namespace tfreplay {

// A loop makes millions of these, so they are small.
struct TappedValue {
  const Tensor* type = nullptr;  // Opaque, and the log's. Null if the kernel gave nothing to show.
  uint64_t hash = 0;
  uint64_t offset = 0;  // In the log's small values, or in its file.
  uint64_t size = 0;
};

struct KernelRun {
  using Stage = TapRun::Stage;

  const tf::NodeDef* kernel = nullptr;  // Without its attrs.
  uint64_t frame = 0;                   // 0 outside a loop, and in one that runs as a function.
  int64_t iteration = 0;
  int64_t time = 0;  // Its place in the log.
  Stage stage = Stage::kBegan;
  Code code = Code::kOk;
  std::vector<TappedValue> outputs;

  // Returns null if the kernel showed no output at this slot.
  [[nodiscard]] const TappedValue* OutputAt(int slot) const;
};

struct KernelLog {
  Outcome outcome;
  std::string op_list;
  std::deque<tf::NodeDef> kernels;
  std::deque<KernelRun> runs;  // In order of ending. Unfinished runs come last.
  bool is_cut_short = false;   // It had too many runs to keep.
  bool hid_values = false;
  LoopFrames frames;
  std::map<std::pair<DType, Shape>, Tensor> types;
  std::string small_values;
  std::unique_ptr<InputFile> values;

  [[nodiscard]] Tensor Load(const TappedValue& value) const;
};

// What the user is told if a log is cut short.
constexpr const char* kTooManyOpsToTrace =
    "the call runs too many ops to trace; record a smaller call";

// Whether the call gave an error, or no answer at all.
inline bool HasFailed(const Outcome& outcome) {
  return outcome.unanswered || !outcome.response.status.ok();
}

// Values that replace kernels' outputs, by the kernel's name, the frame, the iteration, how often
// it has run there, and the slot.
using Patches = std::map<std::tuple<std::string, uint64_t, int64_t, int, uint32_t>, Tensor>;
void AddPatches(const KernelLog& log, const std::map<const KernelRun*, Tensor>& replacements,
                int slot, Patches& patches);

struct Tapping {
  bool may_die = false;  // The log must then be whole at every moment, which is slower.
  Patches patches;
};

// With no optimiser between them, each kernel is one of the user's ops.
inline Setup Unoptimised(Setup setup) {
  setup.settings["grappler"] = setup.settings["xla"] = setup.settings["onednn"] = "off";
  return setup;
}

// Runs the experiment's one call with every kernel tapped. The large values are written to `file`,
// which must outlive the log.
std::unique_ptr<KernelLog> RunTapped(const Experiment& experiment, const CompareOptions& options,
                                     const Setup& setup, const fs::path& file,
                                     const Tapping& tapping = {});

}  // namespace tfreplay
