// A Sampler gathers one setup's times in one pass. If a signature has too few calls to measure, and
// they change no state, the sampler repeats them. Not thread-safe.
#pragma once

#include <functional>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "measure/op_costs.h"
#include "measure/statistics.h"
#include "measure/subject.h"

namespace tfreplay {

// Of one CallGroup. Steady calls are those after the first and the warm-up.
struct GroupSamples {
  uint64_t seen = 0;
  double first_ns = 0;
  std::vector<double> warmup_ns;

  uint64_t steady_calls = 0;
  std::vector<WeightedValue> run_ns;  // The runs of each call weigh 1 together.
  double latency_ns = 0;              // The sum of each steady call's median.
  double interval_ns = 0;             // The same for the time from one finished run to the next.
  bool is_repeated = false;
  int threads = 1;
  uint64_t failed_repeats = 0;

  // From a traced pass.
  int64_t peak_bytes = -1;
  OpTimes ops;
  std::string trace;  // The RunMetadata of the fastest steady run, or else of the first.
  int64_t trace_ns = INT64_MAX;
};

struct SamplingOptions {
  int warmup = 3;
  int concurrency = 1;
};

class Sampler final : public CallObserver {
 public:
  // Gets the number of calls that are done, with a fraction for repeats, and the latest call.
  using Reached = std::function<void(double, const FinishedCall&)>;
  Sampler(const std::vector<CallGroup>& groups, SamplingOptions options, Pass pass, Reached reached)
      : groups_(groups),
        options_(options),
        is_traced_(pass == Pass::kTraced),
        reached_(std::move(reached)),
        samples_(groups.size()) {}

  bool WantsTrace(std::optional<size_t> group) override;
  void Finished(const FinishedCall& call) override;

  std::vector<GroupSamples> Take() { return std::move(samples_); }

 private:
  void AddFirst(const FinishedCall& call, GroupSamples& samples) const;
  std::vector<Timing> Repeat(const FinishedCall& call, uint64_t group_calls);
  void AddSteady(std::span<const Timing> timings, GroupSamples& samples) const;

  const std::vector<CallGroup>& groups_;
  const SamplingOptions options_;
  const bool is_traced_;
  const Reached reached_;
  std::minstd_rand random_;
  std::vector<GroupSamples> samples_;
  uint64_t finished_ = 0;
};

}  // namespace tfreplay
