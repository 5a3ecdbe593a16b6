#include "measure/bench_summary.h"

#include <algorithm>
#include <deque>
#include "measure/cost_graph.h"
#include "replay/tolerances.h"
#include "trace/memory_use.h"

namespace tfreplay {
namespace {

// The time of all calls of a group in one round, at their steady pace if they have one.
double TotalNs(const GroupSamples& samples) {
  const double each = samples.steady_calls > 0
                          ? samples.latency_ns / static_cast<double>(samples.steady_calls)
                          : samples.first_ns;
  return each * static_cast<double>(samples.seen);
}

SignatureTimes TimesOf(const CallGroup& group, size_t index, const SetupSamples& setup) {
  SignatureTimes times{group};
  std::vector<double> firsts, warmups, totals, intervals;
  std::vector<WeightedValue> runs;
  for (const PassSamples& round : setup.rounds) {
    const GroupSamples& samples = round.groups[index];
    firsts.push_back(samples.first_ns);
    warmups.insert(warmups.end(), samples.warmup_ns.begin(), samples.warmup_ns.end());
    totals.push_back(TotalNs(samples));
    intervals.push_back(samples.steady_calls > 0
                            ? samples.interval_ns / static_cast<double>(samples.steady_calls)
                            : samples.first_ns);
    runs.insert(runs.end(), samples.run_ns.begin(), samples.run_ns.end());
    times.threads = samples.threads;
    times.is_repeated |= samples.is_repeated;
  }
  times.first_ns = Median(firsts);
  if (!warmups.empty()) times.warmup_ns = Median(warmups);
  times.runs = runs.size();
  for (const double first : runs.empty() ? firsts : std::vector<double>{})
    runs.push_back({static_cast<float>(first)});
  const std::vector<double> quantiles = Quantiles(std::move(runs), {0.5, 0.9, 0.99});
  std::tie(times.median_ns, times.p90_ns, times.p99_ns) =
      std::tie(quantiles[0], quantiles[1], quantiles[2]);
  if (const double interval = Median(intervals); interval > 0)
    times.calls_per_second = 1e9 / interval;
  times.total_ns = Median(totals);
  if (const int64_t peak = setup.traced.groups[index].peak_bytes; peak >= 0)
    times.peak_bytes = peak;
  return times;
}

// Over those of `groups` whose calls both setups ran.
std::optional<RatioEstimate> RatioOf(const SetupSamples& own, const SetupSamples& base,
                                     const std::vector<size_t>& groups) {
  std::vector<double> ratios;
  for (size_t round = 0; round < own.rounds.size(); ++round) {
    double own_ns = 0, base_ns = 0;
    for (const size_t group : groups) {
      const GroupSamples& ours = own.rounds[round].groups[group];
      const GroupSamples& theirs = base.rounds[round].groups[group];
      if (ours.seen != theirs.seen) continue;
      own_ns += TotalNs(ours);
      base_ns += TotalNs(theirs);
    }
    if (own_ns > 0 && base_ns > 0) ratios.push_back(own_ns / base_ns);
  }
  return ratios.empty() ? std::nullopt : std::optional(EstimateRatio(ratios));
}

// The worst agreement, and the output that has it.
std::pair<Agreement, std::string> CompareOutputs(const NamedTensors& own, const NamedTensors& base,
                                                 const ReplayOptions& judging) {
  std::pair<Agreement, std::string> worst{Agreement::kIdentical, ""};
  for (size_t i = 0; i < std::min(own.size(), base.size()); ++i) {
    const Tensor& expected = base[i].second;
    const Tolerance tolerance = ToleranceFor(judging, base[i].first, expected.dtype());
    worst = std::max(worst, {Compare(own[i].second, expected, tolerance).agreement, base[i].first});
  }
  return worst;
}

// A model has no recorded results, so the reference's stand in, if they repeat.
void JudgeModel(const SetupSamples& own, const SetupSamples& base, const ReplayOptions& judging,
                PassOutcome& outcome) {
  const NamedTensors& expected = base.rounds.front().outcome.first_outputs;
  const auto [repeats, varying] =
      CompareOutputs(base.traced.outcome.first_outputs, expected, judging);
  const auto [agreement, name] =
      CompareOutputs(own.rounds.front().outcome.first_outputs, expected, judging);
  if (expected.empty() || repeats > Agreement::kClose) {
    outcome.verdict = Verdict::kUnverifiable;
    outcome.finding =
        expected.empty() ? "nothing is fetched"
                         : varying + " differs from run to run on one setup, or cannot be compared";
  } else if (agreement > Agreement::kClose) {
    outcome.verdict = Verdict::kDiverged;
    outcome.finding = name + " differs beyond tolerance between the setups";
  } else {
    outcome.verdict = agreement == Agreement::kClose ? Verdict::kClose : Verdict::kIdentical;
  }
}

// The other calls of a Session share its graph. Eager calls share nothing.
std::string CostGraphOf(const std::vector<CallGroup>& groups, const PassSamples& traced,
                        size_t main) {
  if (!traced.outcome.cost_graph.empty()) return traced.outcome.cost_graph;
  CostSources sources{{traced.groups[main].trace}};
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i == main || groups[i].session != groups[main].session ||
        groups[i].kind == CallKind::kExecute)
      continue;
    (traced.groups[i].steady_calls > 0 ? sources.timed : sources.init)
        .push_back(traced.groups[i].trace);
  }
  return MergedCostGraph(sources);
}

void AddTraces(const PassSamples& traced, const std::vector<size_t>& counted, size_t main,
               SetupTimes& times) {
  std::deque<OpTimes> first_calls;
  std::vector<std::pair<const OpTimes*, uint64_t>> signatures;
  for (const size_t group : counted) {
    const GroupSamples& samples = traced.groups[group];
    const StepTrace trace = StepTrace::Parse(samples.trace, StepTrace::Keep::kDetails);
    if (samples.ops.calls == 0) first_calls.emplace_back().Add(trace);
    signatures.emplace_back(samples.ops.calls > 0 ? &samples.ops : &first_calls.back(),
                            samples.seen);
    for (const auto& [device, bytes] : GpuPeaks(trace))
      times.gpu_peak_bytes[device] = std::max(times.gpu_peak_bytes[device], bytes);
    if (group == main) times.critical_path = CriticalPath(trace);
  }
  times.ops = CostsByNode(signatures);
  const SignatureTimes& untraced = times.signatures[main];
  if (const auto& runs = traced.groups[main].run_ns;
      !runs.empty() && untraced.threads == 1 && untraced.median_ns > 0)
    times.tracing_cost = Quantiles(runs, {0.5}).front() / untraced.median_ns;
}

SetupTimes OutcomeOf(const Setup& setup, const SetupSamples& samples,
                     const std::vector<CallGroup>& groups) {
  SetupTimes times{setup, samples.traced.outcome};
  for (const PassSamples& round : samples.rounds) {
    if (round.outcome.verdict > times.outcome.verdict) times.outcome = round.outcome;
    uint64_t unmeasured = 0;
    for (size_t i = 0; i < groups.size(); ++i)
      unmeasured += groups[i].calls - std::min(groups[i].calls, round.groups[i].seen);
    times.unmeasured_calls = std::max(times.unmeasured_calls, unmeasured);
  }
  return times;
}

// The groups that make up the totals.
std::vector<size_t> CountedGroups(BenchResult& result) {
  const std::vector<SignatureTimes>& signatures = result.setups.front().signatures;
  result.counts_first_calls =
      std::ranges::all_of(signatures, [](const SignatureTimes& times) { return times.runs == 0; });
  std::vector<size_t> counted;
  for (size_t i = 0; i < signatures.size(); ++i) {
    if (signatures[i].runs > 0 || result.counts_first_calls) counted.push_back(i);
  }
  result.main =
      *std::ranges::max_element(counted, {}, [&](size_t i) { return signatures[i].total_ns; });
  return counted;
}

}  // namespace

BenchResult Summarise(const Subject& subject, const BenchOptions& options,
                      const std::vector<SetupSamples>& samples) {
  const std::vector<CallGroup>& groups = subject.groups();
  BenchResult result{.reference = options.reference, .rounds = samples.front().rounds.size()};
  for (size_t side = 0; side < samples.size(); ++side)
    result.setups.push_back(OutcomeOf(options.setups[side], samples[side], groups));
  if (result.has_failed()) return result;
  for (size_t side = 0; side < samples.size(); ++side) {
    for (size_t i = 0; i < groups.size(); ++i)
      result.setups[side].signatures.push_back(TimesOf(groups[i], i, samples[side]));
  }

  const std::vector<size_t> counted = CountedGroups(result);
  const SetupSamples& base = samples[options.reference];
  for (size_t side = 0; side < samples.size(); ++side) {
    SetupTimes& times = result.setups[side];
    for (const size_t group : counted) {
      times.total_ns += times.signatures[group].total_ns;
      times.peak_bytes = std::max(times.peak_bytes, times.signatures[group].peak_bytes);
    }
    AddTraces(samples[side].traced, counted, result.main, times);
    if (options.wants_cost_graph && side == 0)
      times.cost_graph = CostGraphOf(groups, samples[side].traced, result.main);
    if (side == options.reference) continue;
    times.ratio = RatioOf(samples[side], base, counted);
    for (size_t i = 0; i < groups.size(); ++i)
      times.signatures[i].ratio = RatioOf(samples[side], base, {i});
    if (subject.is_model()) JudgeModel(samples[side], base, options.judging, times.outcome);
  }
  return result;
}

}  // namespace tfreplay
