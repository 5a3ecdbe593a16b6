// Times a subject (subject.h) on one setup or on several, and says where the time goes. A pass runs
// the whole subject once on one setup. A round is one timed pass of every setup.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>
#include "measure/sampler.h"

namespace tfreplay {

constexpr size_t kMostRounds = 200;

struct BenchOptions {
  std::vector<Setup> setups;
  size_t reference = 0;  // The setup that the others are compared with.
  SamplingOptions sampling;
  // By default, as many rounds as fit in `seconds` for each setup, and enough for an interval.
  std::optional<size_t> rounds;
  double seconds = 4;
  ReplayOptions judging;  // Its tolerances serve for a model's outputs.
  bool wants_cost_graph = false;
  std::function<void(const std::string&)> progress;
};

// Times are of one call, in nanoseconds.
struct SignatureTimes {
  CallGroup group;
  double first_ns = 0;
  std::optional<double> warmup_ns;
  // Without steady runs, the next five are those of the first call.
  uint64_t runs = 0;
  double median_ns = 0;
  double p90_ns = 0;
  double p99_ns = 0;
  double calls_per_second = 0;
  double total_ns = 0;  // Of all its calls.
  int threads = 1;
  bool is_repeated = false;
  bool is_counted = false;  // In the totals.
  double ops_ns = 0;  // What the ops of all its calls took, traced. That leaves out optimising.
  std::optional<int64_t> peak_bytes;
  std::optional<RatioEstimate> ratio;
  std::vector<double> percentiles_ns;  // From 0 to 100.
};

struct SetupTimes {
  Setup setup;
  PassResult pass_result;         // From the pass with the worst verdict.
  uint64_t unmeasured_calls = 0;  // They did not run, or did not succeed.

  std::vector<SignatureTimes> signatures;  // In the order of the subject's groups.
  double total_ns = 0;
  std::optional<int64_t> peak_bytes;  // In host memory.
  std::map<std::string, int64_t> gpu_peak_bytes;
  std::optional<RatioEstimate> ratio;  // Its total over the reference's.

  std::vector<OpCost> ops;
  // Of the main signature.
  std::vector<OpCost> critical_path;
  std::optional<double> tracing_cost;  // A traced call's time over an untraced one's.
  std::string cost_graph;
  std::string trace;  // The RunMetadata of its fastest traced run.
};

struct BenchResult {
  std::vector<SetupTimes> setups;  // If one has failed, no setup has times.
  size_t reference = 0;
  size_t rounds = 0;
  size_t main = 0;  // The signature that takes the first setup most time.
  // No call had steady runs, so the totals are of first calls. Otherwise those are left out.
  bool counts_first_calls = false;

  [[nodiscard]] bool has_failed() const {
    return std::ranges::any_of(
        setups, [](const SetupTimes& times) { return times.pass_result.has_failed(); });
  }
};

// Runs one traced pass, and then the timed rounds. Every pass starts a new process, since two
// processes differ by more than the runs within one do. Throws Error.
BenchResult Bench(const Subject& subject, const BenchOptions& options);

// Returns a signature that the totals leave out, although its ops are a large part of the work and
// its own slowdown exceeds `most`. Returns null if there is none.
const SignatureTimes* SlowerOutsideTotals(const BenchResult& result, double most);

enum class Gate { kPassed, kTooSlow, kTooNoisy, kIncomplete, kSlowerElsewhere, kIdleSetting };
// Compares the confidence interval of the first setup's ratio with the limit `most`.
Gate JudgeSlowdown(const BenchResult& result, double most);

}  // namespace tfreplay
