#include "measure/bench_summary.h"

#include <fmt/core.h>
#include <algorithm>
#include <deque>

#include "core/assertion.h"
#include "measure/cost_graph.h"
#include "measure/model_verdict.h"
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
  std::vector<double> shares(101);
  for (size_t i = 0; i < shares.size(); ++i) shares[i] = static_cast<double>(i) / 100;
  const std::vector<double>& percentiles = times.percentiles_ns =
      Quantiles(std::move(runs), shares);
  std::tie(times.median_ns, times.p90_ns, times.p99_ns) =
      std::tie(percentiles[50], percentiles[90], percentiles[99]);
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
  TFREPLAY_ASSERT(own.rounds.size() == base.rounds.size());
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

// The other calls of a Session share its graph. Eager calls share nothing.
std::string CostGraphOf(const std::vector<CallGroup>& groups, const PassSamples& traced,
                        size_t main) {
  if (!traced.pass_result.cost_graph.empty()) return traced.pass_result.cost_graph;
  CostSources sources{{traced.groups[main].trace}};
  for (size_t i = 0; i < groups.size(); ++i) {
    if (i == main || groups[i].session != groups[main].session || RunsEagerly(groups[i].kind))
      continue;
    (traced.groups[i].steady_calls > 0 ? sources.timed : sources.init)
        .push_back(traced.groups[i].trace);
  }
  return MergedCostGraph(sources);
}

// A Session's signatures share their nodes. Each function has its own.
std::string OwnerOf(const CallGroup& group) {
  return RunsEagerly(group.kind) ? group.description
                                 : fmt::format("session {}", Number(group.session));
}

void AddTraces(const PassSamples& traced, size_t main, SetupTimes& times) {
  std::deque<OpTimes> first_calls;
  std::vector<SignatureOps> counted;
  for (size_t group = 0; group < traced.groups.size(); ++group) {
    const GroupSamples& samples = traced.groups[group];
    SignatureTimes& signature = times.signatures[group];
    const StepTrace trace = StepTrace::Parse(samples.trace, StepTrace::Keep::kDetails);
    if (samples.ops.calls == 0) first_calls.emplace_back().Add(trace);
    const OpTimes& ops = samples.ops.calls > 0 ? samples.ops : first_calls.back();
    signature.ops_ns = ops.TotalNs(samples.seen);
    if (!signature.is_counted) continue;
    counted.push_back({&ops, samples.seen, OwnerOf(signature.group)});
    for (const auto& [device, bytes] : GpuPeaks(trace))
      times.gpu_peak_bytes[device] = std::max(times.gpu_peak_bytes[device], bytes);
    if (group == main) times.critical_path = CriticalPath(trace);
  }
  if (std::cmp_equal(std::ranges::count(counted, counted.front().owner, &SignatureOps::owner),
                     counted.size())) {
    for (SignatureOps& signature : counted) signature.owner.clear();
  }
  times.ops = CostsByNode(counted);
  times.trace = traced.groups[main].trace;

  // Traced runs and warm-up runs both have one thread.
  const SignatureTimes& untraced = times.signatures[main];
  const double plain_ns =
      untraced.threads == 1 ? untraced.median_ns : untraced.warmup_ns.value_or(0);
  if (const auto& runs = traced.groups[main].run_ns; !runs.empty() && plain_ns > 0)
    times.tracing_cost = Quantiles(runs, {0.5}).front() / plain_ns;
}

SetupTimes SummarisePassResults(const Setup& setup, const SetupSamples& samples,
                                const std::vector<CallGroup>& groups) {
  SetupTimes times{setup, samples.traced.pass_result};
  for (const PassSamples& round : samples.rounds) {
    std::vector<std::string> notes = times.pass_result.notes;
    if (round.pass_result.verdict > times.pass_result.verdict)
      times.pass_result = round.pass_result;
    for (const std::string& note : round.pass_result.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
    times.pass_result.notes = std::move(notes);
    uint64_t unmeasured = 0;
    for (size_t i = 0; i < groups.size(); ++i)
      unmeasured += groups[i].calls - std::min(groups[i].calls, round.groups[i].seen) +
                    round.groups[i].failed_repeats;
    times.unmeasured_calls = std::max(times.unmeasured_calls, unmeasured);
  }
  return times;
}

// The groups that make up the totals.
std::vector<size_t> CountedGroups(BenchResult& result) {
  const std::vector<SignatureTimes>& signatures = result.setups.front().signatures;
  // Counts the best class that has any group: steady work, then other work, then start-up calls.
  const auto rank = [](const SignatureTimes& times) {
    return (times.group.is_startup ? 2 : 0) + (times.runs == 0 ? 1 : 0);
  };
  const int best = rank(std::ranges::min(signatures, {}, rank));
  result.counts_first_calls = best % 2 == 1;
  std::vector<size_t> counted;
  for (size_t i = 0; i < signatures.size(); ++i) {
    if (rank(signatures[i]) == best) counted.push_back(i);
  }
  result.main =
      *std::ranges::max_element(counted, {}, [&](size_t i) { return signatures[i].total_ns; });
  return counted;
}

}  // namespace

BenchResult Summarise(const Subject& subject, const BenchOptions& options,
                      const std::vector<SetupSamples>& samples) {
  TFREPLAY_ASSERT(samples.size() == options.setups.size());
  const std::vector<CallGroup>& groups = subject.groups();
  BenchResult result{.reference = options.reference, .rounds = samples.front().rounds.size()};
  for (size_t side = 0; side < samples.size(); ++side)
    result.setups.push_back(SummarisePassResults(options.setups[side], samples[side], groups));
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
      times.signatures[group].is_counted = true;
      times.total_ns += times.signatures[group].total_ns;
      times.peak_bytes = std::max(times.peak_bytes, times.signatures[group].peak_bytes);
    }
    AddTraces(samples[side].traced, result.main, times);
    if (options.wants_cost_graph && side == 0)
      times.cost_graph = CostGraphOf(groups, samples[side].traced, result.main);
    if (subject.is_model()) {
      if (side != options.reference)
        CompareModelOutputs(samples[side], base, options.judging, times.pass_result);
      SettleModel(options.judging, times);
    }
    if (side == options.reference) continue;
    times.ratio = RatioOf(samples[side], base, counted);
    for (size_t i = 0; i < groups.size(); ++i)
      times.signatures[i].ratio = RatioOf(samples[side], base, {i});
  }
  return result;
}

}  // namespace tfreplay
