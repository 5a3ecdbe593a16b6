// Replays a stream of calls on some TensorFlow, and judges the results against the recorded ones.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tfreplay/coverage.h"
#include "tfreplay/finding_code.h"
#include "tfreplay/model_impact.h"
#include "tfreplay/recording.h"
#include "tfreplay/setup.h"

namespace tfreplay {

// The verdicts go from best to worst. A whole replay gets the worst verdict of its findings and
// of its Coverage.
enum class Verdict {
  kIdentical,     // Bit for bit; any NaN equals any NaN.
  kClose,         // Within tolerance, or shown to be rounding.
  kDrifted,       // Beyond it, but only after training that was inexact within it.
  kUnverifiable,  // Something could not be checked.
  kDiverged,
  kErrorChanged,
  kIncompatible,
  kTimedOut,
  kCrashed,
};

// "identical", "error-changed", and so on.
std::string_view VerdictName(Verdict verdict);

// What is not set stays at the dtype's default.
struct ToleranceChoice {
  std::optional<double> rtol;
  std::optional<double> atol;
};

// Tolerances from a tfreplay.toml. The members mean what their namesakes in ReplayOptions do.
struct StoredTolerances {
  ToleranceChoice tolerance;
  std::map<std::string, ToleranceChoice> by_output;
  std::map<std::string, ToleranceChoice> by_pattern;
};

struct ReplayOptions {
  Setup setup;
  ToleranceChoice tolerance;                                   // For floating-point outputs.
  std::map<std::string, ToleranceChoice> tolerance_by_output;  // For numbers of any type.
  CallRange calls;  // Earlier calls run too, for their state, but are not judged.
  bool fail_fast = false;
  // For each call. By default a minute, or twenty times what the call took, if that is longer.
  std::optional<double> timeout_seconds;
  std::vector<std::filesystem::path> allow_read;
  // Libraries of custom ops. They run with all the rights of the user.
  std::vector<std::filesystem::path> load_libraries;

  // Gets the incompatibilities, if there are any, before the first call runs.
  std::function<void(const std::vector<std::string>&)> on_incompatibilities;

  // "grpc://HOST:PORT". Sessions then run on that cluster, with its rights, and in containers of
  // their own. Calls that use files are not run there without `target_uses_files`.
  std::string target;
  bool target_uses_files = false;
  // Keeps the history, and maps of the first differences.
  bool wants_charts = false;
  // Gets the number of each call as it is reached, and that of the last.
  std::function<void(uint64_t, uint64_t)> on_progress;
  // A name in `tolerance_by_output` that no call fetches is an Error, unless this is set to receive
  // it.
  std::function<void(const std::string&)> on_unused_tolerance;
  // Kinds of unchecked work that may pass. They are still reported.
  std::set<FindingCode> accept;
  // Keyed by shell patterns, such as "*/bias". An exact name wins over a pattern, and a pattern
  // over one with fewer plain characters. One that matches nothing counts as a misspelt name.
  std::map<std::string, ToleranceChoice> tolerance_by_pattern;
  // These hold where no other tolerance does. Their names need not match anything.
  StoredTolerances stored_tolerances;
};

// Where in a tensor the errors lie, and how large they are. An error's share is its size over the
// tolerance there: infinite where none is allowed, or where a NaN or an infinity has no match.
struct DifferenceMap {
  struct Counts {
    int64_t within = 0;
    int64_t beyond = 0;
  };

  // The tensor as a matrix, whose rows are its first `row_axes` axes.
  size_t row_axes = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  // A cell stands for this many rows and columns, and holds their largest share.
  int64_t cell_rows = 1;
  int64_t cell_columns = 1;
  std::vector<std::vector<float>> cells;

  std::map<int, Counts> by_decade;  // Elements by the power of ten of their absolute error.
  int64_t equal = 0;
  int64_t unmatched = 0;  // Strings, NaNs and infinities.
};

// What the referee found when it ran a call again, to tell rounding from a fault. The figures are
// root mean squares over the tensor.
struct Ruling {
  bool is_rounding = false;
  std::string reason;  // One sentence.
  double difference = 0;
  // Against the same call in float64, if that could run.
  std::optional<double> recorded_error;
  std::optional<double> replayed_error;
  // How far rounding moved the result in control runs, if there were any.
  std::optional<double> control_noise;
};

// One output that is not what was recorded.
struct Difference {
  struct Element {
    std::vector<int64_t> index;
    std::string recorded;
    std::string replayed;
    // Infinite for strings, and where a NaN or an infinity has no match.
    double absolute_error = 0;
    double relative_error = 0;
    std::string label;  // For a number inside a summary, its tag.
  };

  CallId call = CallId::kNone;
  std::string tensor;
  std::string recorded_type;  // "float32[2,3]".
  std::string replayed_type;
  std::optional<Element> worst;  // If the types agree.
  int64_t elements = 0;
  int64_t elements_beyond_tolerance = 0;
  double rtol = 0;
  double atol = 0;
  std::optional<uint64_t> largest_ulps;  // Between finite elements, if both sides hold floats.
  std::optional<DifferenceMap> map;
  // Set if the worst element was held to the tensor's own scale, and not to `rtol` and `atol`.
  std::optional<double> allowed_error;
  std::optional<double> update;  // That element's, as recorded, if a variable was judged by it.
  std::optional<Ruling> ruling;
};

// One reason for a verdict, however many calls it affects.
struct Finding {
  Verdict verdict = Verdict::kUnverifiable;
  std::string message;
  std::string remedy;
  CallId call = CallId::kNone;  // The first that it affects. None if it is about the file.
  std::string call_description;
  uint64_t affected_calls = 0;
  std::vector<Difference> differences;  // The first for each tensor.
  FindingCode code = FindingCode::kCallNotRun;
  bool accepted = false;  // It does not count for the verdict.
  uint64_t step = 0;      // The training step of `call`, from 1. 0 if it is none, or is not known.
};

struct SetupDifference {
  std::string name;
  std::string recorded;
  std::string replayed;
};

struct GpuChange {
  int recorded = 0;
  int replayed = 0;
};

// The verdict of one call. A snapshot taken after the call may add a second mark with its number.
struct CallMark {
  CallId call = CallId::kNone;
  Verdict verdict = Verdict::kIdentical;
  float share_of_tolerance = -1;  // The largest; below 0 if nothing was compared.
  float recorded_us = 0;
  float replayed_us = 0;
};

struct ReplayResult {
  Verdict verdict = Verdict::kUnverifiable;
  std::vector<Finding> findings;  // Failures first, and otherwise in the order of their calls.

  uint64_t total_calls = 0;  // In the chosen range.
  std::map<Verdict, uint64_t> calls_by_verdict;
  uint64_t compared_tensors = 0;
  uint64_t identical_tensors = 0;
  uint64_t close_tensors = 0;
  // Values in snapshots, which the counts of tensors leave out.
  uint64_t compared_variables = 0;
  uint64_t identical_variables = 0;
  // Variables and mutable tables whose last update no snapshot shows.
  uint64_t uncompared_variables = 0;
  // How often a recorded value stood in for a kernel, or for its random draws.
  std::map<OutsideKind, uint64_t> substituted;
  uint64_t stateless_ops = 0;             // Eager ops that the recording leaves out.
  std::optional<Difference> least_close;  // Of the outputs that are close.

  std::string tensorflow_version;
  std::vector<SetupDifference> setup_differences;
  std::vector<std::string> incompatibilities;
  std::vector<std::filesystem::path> refused_folders;  // For `allow_read`.
  std::vector<std::string> notes;
  // The time inside TensorFlow, over the judged calls. It comes from one pass, so it is only a
  // hint.
  int64_t recorded_ns = 0;
  int64_t replayed_ns = 0;

  std::vector<CallMark> history;
  std::vector<std::string> tensorflow_log;  // Its last lines, if it crashed or hung.
  bool stopped_at_damage = false;           // Later calls were not run.
  Coverage coverage;
  ModelImpact impact;
  // Values that were beyond tolerance, and were shown to be rounding; and the first of each tensor.
  uint64_t rounded_values = 0;
  std::vector<Difference> rounding;
  std::optional<GpuChange> gpu_change;  // Set if the calls ran with another number of GPUs.
  // The exchanges between a cluster's workers that were run again, from what each worker had sent.
  uint64_t rerun_collectives = 0;
};

// TensorFlow runs in other processes, writes only in a scratch folder and has no network. Throws
// Error for bad options or a TensorFlow that does not load; all else is a verdict.
ReplayResult Replay(Recording& source, const ReplayOptions& options);

}  // namespace tfreplay
