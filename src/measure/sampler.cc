#include "measure/sampler.h"
#include <algorithm>
#include <span>

namespace tfreplay {
namespace {

// For each group, in each pass.
constexpr uint64_t kTraces = 2000;
constexpr uint64_t kBursts = 10;
constexpr uint64_t kEnoughCalls = 100;
constexpr double kLongestRepeatingNs = 1e9;

}  // namespace

bool Sampler::WantsTrace(std::optional<size_t> group) {
  // Calls are chosen at random, since a fixed stride could match a pattern in the calls.
  return group && (samples_[*group].seen == 0 || random_() % groups_[*group].calls < kTraces);
}

void Sampler::Finished(const FinishedCall& call) {
  if (!call.group) return;
  GroupSamples& samples = samples_[*call.group];
  const uint64_t group_calls = groups_[*call.group].calls;
  const uint64_t index = samples.seen++;
  if (index == 0) AddFirst(call, samples);

  // Where only recorded calls can warm it up, they leave at least half for measuring.
  const uint64_t warmup = std::min<uint64_t>(options_.warmup, (group_calls - 1) / 2);
  if (const std::vector<Timing> repeats = Repeat(call, group_calls); !repeats.empty()) {
    samples.is_repeated = true;
    AddSteady(repeats, samples);
  } else if (index > 0 && samples.warmup_ns.size() < warmup) {
    samples.warmup_ns.push_back(static_cast<double>(call.timing.run.duration_ns));
  } else if (index > 0) {
    AddSteady({&call.timing, 1}, samples);
  }
  reached_(static_cast<double>(++finished_), call);
}

void Sampler::AddFirst(const FinishedCall& call, GroupSamples& samples) const {
  samples.first_ns = static_cast<double>(call.timing.run.duration_ns);
  samples.trace = call.timing.run.run_metadata;
  samples.peak_bytes = call.timing.peak_bytes;
  if (!call.repeat || options_.warmup == 0) return;
  if (const auto warmup = call.repeat({.runs = options_.warmup}))
    samples.warmup_ns.assign(warmup->run.run_ns.begin(), warmup->run.run_ns.end());
}

std::vector<Timing> Sampler::Repeat(const FinishedCall& call, uint64_t group_calls) {
  const bool is_concurrent = options_.concurrency > 1 && !is_traced_;
  if (!call.repeat || (group_calls >= kEnoughCalls && !is_concurrent) ||
      (is_traced_ && call.timing.run.run_metadata.empty()))
    return {};
  Repetition burst = is_traced_ ? Repetition{} : Repetition{50, 0.02};
  // Longer, so that starting and ending the threads is a small part.
  if (is_concurrent)
    burst = {static_cast<int>(std::max<uint64_t>(4, 1000 / group_calls)), 0.1,
             options_.concurrency};

  const uint64_t bursts = (kBursts + group_calls - 1) / group_calls;
  std::vector<Timing> timings;
  for (double spent_ns = 0;
       timings.size() < bursts && (timings.size() < 3 || spent_ns < kLongestRepeatingNs);) {
    reached_(static_cast<double>(finished_) +
                 static_cast<double>(timings.size() + 1) / static_cast<double>(bursts + 1),
             call);
    auto timing = call.repeat(burst);
    if (!timing) {
      ++samples_[call.group.value_or(0)].failed_repeats;
      break;
    }
    spent_ns += static_cast<double>(timing->run.duration_ns * group_calls);
    timing->run.outputs.clear();
    timings.push_back(std::move(*timing));
  }
  return timings;
}

void Sampler::AddSteady(std::span<const Timing> timings, GroupSamples& samples) const {
  // The first call's peak includes what the optimiser needed.
  if (samples.steady_calls == 0) samples.peak_bytes = -1;
  std::vector<double> runs;
  double wall_ns = 0;
  const Timing* fastest = &*std::ranges::min_element(
      timings, {}, [](const Timing& timing) { return timing.run.duration_ns; });
  for (const auto& [run, threads, peak_bytes] : timings) {
    samples.peak_bytes = std::max(samples.peak_bytes, peak_bytes);
    if (is_traced_ && run.run_metadata.empty()) continue;
    runs.insert(runs.end(), run.run_ns.begin(), run.run_ns.end());
    wall_ns += static_cast<double>(run.duration_ns);
    samples.threads = threads;
    if (!is_traced_) continue;
    samples.ops.Add(StepTrace::Parse(run.run_metadata, StepTrace::Keep::kTimes),
                    &run == &fastest->run ? OpTimes::Use::kCall : OpTimes::Use::kRepeat);
    if (run.duration_ns < samples.trace_ns)
      std::tie(samples.trace, samples.trace_ns) = std::tie(run.run_metadata, run.duration_ns);
  }
  ++samples.steady_calls;
  if (runs.empty()) return;
  const auto count = static_cast<double>(runs.size());
  for (const double run : runs)
    samples.run_ns.push_back({static_cast<float>(run), static_cast<float>(1 / count)});
  samples.interval_ns += wall_ns / count;
  samples.latency_ns += Median(std::move(runs));
}

}  // namespace tfreplay
