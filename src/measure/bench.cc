#include "measure/bench.h"

#include <fmt/core.h>
#include <algorithm>

#include "core/assertion.h"
#include "measure/bench_summary.h"
#include "measure/turns.h"

namespace tfreplay {
namespace {

// Returns each setup's samples.
std::vector<PassSamples> RunPass(const Subject& subject, const BenchOptions& options, Pass pass,
                                 size_t round) {
  double calls = 0;
  for (const CallGroup& group : subject.groups()) calls += static_cast<double>(group.calls);
  const std::string stage =
      pass == Pass::kTraced ? "tracing"
                            : fmt::format("round {}", round + 1) +
                                  (options.rounds ? fmt::format(" of {}", *options.rounds) : "");
  const auto tell = [&](double done) {
    if (options.progress) options.progress(fmt::format("{}: {:.0f}%", stage, 100 * done / calls));
  };
  tell(0);

  std::vector<PassSamples> samples(options.setups.size());
  Turns::Run(samples.size(), round % samples.size(), [&](size_t side, Turns& turns) {
    Sampler sampler(subject.groups(), options.sampling, pass,
                    [&](double done, const FinishedCall& call) {
                      tell(done);
                      turns.Reached(done, call.while_frozen);
                    });
    samples[side].pass_result = subject.Run(options.setups[side], pass, sampler);
    samples[side].groups = sampler.Take();
  });
  return samples;
}

bool NeedsRound(const BenchOptions& options, size_t done, Seconds spent) {
  if (options.rounds) return done < *options.rounds;
  const size_t sides = options.setups.size();
  if (done < (sides > 1 ? kFewestRatios : 1)) return true;
  // Stopping must not depend on the measured ratios, or the confidence interval would be invalid.
  const double after_next =
      spent.count() * static_cast<double>(done + 1) / static_cast<double>(done);
  return done < kMostRounds && after_next <= options.seconds * static_cast<double>(sides);
}

bool AnyFailed(const std::vector<PassSamples>& pass) {
  return std::ranges::any_of(pass,
                             [](const PassSamples& side) { return side.pass_result.has_failed(); });
}

// Results that went unchecked leave the times as they are, but a setting that did nothing was not
// timed at all.
bool HasIdleSetting(const SetupTimes& times) {
  return std::ranges::any_of(times.pass_result.coverage.unchecked, [](const Unchecked& entry) {
    return entry.kind == FindingCode::kIdleSetting && !entry.accepted;
  });
}

}  // namespace

BenchResult Bench(const Subject& subject, const BenchOptions& options) {
  TFREPLAY_ASSERT(options.reference < options.setups.size());
  if (subject.groups().empty())
    throw Error(
        "there is nothing to time: no call that runs ops succeeded; widen --calls, or record a "
        "program that does some work");

  std::vector<SetupSamples> samples(options.setups.size());
  std::vector<PassSamples> pass = RunPass(subject, options, Pass::kTraced, 0);
  bool has_failed = AnyFailed(pass);
  for (size_t side = 0; side < samples.size(); ++side) samples[side].traced = std::move(pass[side]);

  const auto start = Clock::now();
  for (size_t round = 0; !has_failed && NeedsRound(options, round, Clock::now() - start); ++round) {
    pass = RunPass(subject, options, Pass::kTimed, round);
    has_failed = AnyFailed(pass);
    for (size_t side = 0; side < samples.size(); ++side) {
      if (round > 0) pass[side].pass_result.first_outputs.clear();
      samples[side].rounds.push_back(std::move(pass[side]));
    }
  }
  return Summarise(subject, options, samples);
}

Gate JudgeSlowdown(const BenchResult& result, double most) {
  const std::optional<RatioEstimate>& ratio = result.setups.front().ratio;
  if (ratio && ratio->low > most) return Gate::kTooSlow;
  if (!ratio || std::ranges::any_of(result.setups, [](const SetupTimes& times) {
        return times.unmeasured_calls > 0 || times.pass_result.has_losses;
      }))
    return Gate::kIncomplete;
  if (std::ranges::any_of(result.setups, HasIdleSetting)) return Gate::kIdleSetting;
  if (ratio->high > most) return Gate::kTooNoisy;
  return SlowerOutsideTotals(result, most) != nullptr ? Gate::kSlowerElsewhere : Gate::kPassed;
}

const SignatureTimes* SlowerOutsideTotals(const BenchResult& result, double most) {
  const SetupTimes& own = result.setups.front();
  const auto found = std::ranges::find_if(own.signatures, [&](const SignatureTimes& times) {
    return !times.is_counted && times.ops_ns > own.total_ns / 2 && times.ratio &&
           times.ratio->low > most;
  });
  return found != own.signatures.end() ? &*found : nullptr;
}

}  // namespace tfreplay
