#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <utility>
#include "base/text.h"
#include "calls/summary.h"
#include "cli/command.h"
#include "cli/converted.h"
#include "cli/progress.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "converted/converted_subject.h"
#include "format/open.h"
#include "report/bench_report.h"
#include "report/charts.h"
#include "runtime/base_setup.h"
#include "runtime/settings.h"

namespace tfreplay::cli {
namespace {

using Kind = BenchReport::Kind;

int ParseSmallCount(const std::string& flag, const std::string& text, uint64_t least,
                    uint64_t most) {
  const uint64_t count = ParseCount(flag, text, least);
  if (count > most)
    throw Error(fmt::format("{} {} is too many; give at most {}", flag, text, most));
  return static_cast<int>(count);
}

// Every combination of the values of each KEY=A,B,C.
std::vector<Setup> Sweep(const Setup& setup, const std::vector<std::string>& sweeps,
                         const std::function<void(const SettingValues&)>& check) {
  constexpr size_t kMostSetups = 16;  // They are all in memory at once.
  std::vector<Setup> setups = {setup};
  for (const std::string& sweep : sweeps) {
    const size_t equals = std::min(sweep.find('='), sweep.size());
    const std::string key = sweep.substr(0, equals);
    const std::vector<std::string> values =
        Split(sweep.substr(std::min(equals + 1, sweep.size())), ',');
    if (values.size() < 2)
      throw Error("--sweep " + sweep +
                  " needs two or more values; write KEY=A,B, such as threads=1,2,4");
    if (setups.front().settings.contains(key))
      throw Error(key + " is both swept and set; give it once");
    if (setups.size() * values.size() > kMostSetups)
      throw Error(fmt::format("--sweep gives more than {} setups; try fewer values at a time",
                              kMostSetups));
    for (const Setup& before : std::exchange(setups, {})) {
      for (const std::string& value : values) {
        check({{key, value}});
        setups.emplace_back(before).settings[key] = value;
      }
    }
  }
  return setups;
}

ExitCode BenchExitCode(const BenchReport& report) {
  const BenchResult& result = report.result;
  const auto has_diverged = [](const SetupTimes& times) {
    return times.pass_result.verdict == Verdict::kDiverged;
  };
  if (result.has_failed() ||
      (report.kind == Kind::kSweep && std::ranges::any_of(result.setups, has_diverged)))
    return kFailed;
  // A converted model may be quick because it computes something else.
  for (const SetupTimes& times : result.setups) {
    if (times.pass_result.is_converted() && times.pass_result.verdict > Verdict::kClose)
      return has_diverged(times) ? kFailed : kUndecided;
  }
  const auto is_whole = [](const SetupTimes& times) {
    return times.unmeasured_calls == 0 && !times.pass_result.stopped_at_damage;
  };
  if (!report.max_slowdown)
    return std::ranges::all_of(result.setups, is_whole) ? kPassed : kUndecided;
  const Gate gate = JudgeSlowdown(result, *report.max_slowdown);
  if (gate == Gate::kTooSlow) return kFailed;
  return gate == Gate::kPassed ? kPassed : kUndecided;
}

class BenchCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "bench",
        "Time the calls, find where the time goes, and compare setups",
        "Exit status:\n  1  slower than --max-slowdown, a call failed, or the results of a sweep "
        "or of a converted model diverged\n"
        "  3  too noisy or too incomplete to say\n\n"
        "Examples:\n  tfreplay bench run.tfreplay\n"
        "  tfreplay bench run.tfreplay --tf new/bin/python --base-tf old/bin/python "
        "--max-slowdown 1.05\n"
        "  tfreplay bench saved_model/ --input x=batch.npy --sweep threads=1,2,4",
        {SourceFlag(&source_)}}
        .With(setup_.Flags())
        .With(base_.Flags())
        .With(
            {{"--max-slowdown", "RATIO", &max_slowdown_,
              "Fail if this setup takes longer than RATIO times the base's time"},
             {"--sweep", "K=A,B", &sweeps_, "Compare these values of a setting with the first"},
             {"--warmup", "N", &warmup_,
              "Warm-up runs of each signature, after its first run (default: 3)"},
             {"--concurrency", "N", &concurrency_,
              "Run each call that changes no state on N threads at once"},
             {"--seconds", "SECONDS", &seconds_, "About how long to time each setup (default: 4)"},
             {"--rounds", "N", &rounds_,
              "Time exactly N rounds instead; a comparison needs at least 6"},
             {"--cost-graph", "FILE", &cost_graph_, "Write the main signature's CostGraphDef"}})
        .With(judging_.Flags("Time only these calls; earlier ones still run"))
        .With(converted_.Flags())
        .With(reporter_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    reporter_.CheckPaths({source_, cost_graph_, converted_.file()});
    if (converted_.is_given()) return RunConverted();
    ReplayOptions replay = judging_.options(setup_);
    replay.setup = {};
    FitToSource(source_, model_.options(), reporter_, replay);

    BenchReport report = ReadComparison();
    BenchOptions options = ReadOptions(
        report.kind,
        Sweep(setup_.setup(), sweeps_,
              [](const SettingValues& values) { const Settings checked(values, "--sweep"); }),
        base_.setup());
    options.judging = replay;
    report.concurrency = options.sampling.concurrency;
    std::optional<StagedFile> cost_graph;
    CheckNotSource("--cost-graph", cost_graph_, source_);
    const auto cost_file = cost_graph_.empty()
                               ? nullptr
                               : cost_graph.emplace(cost_graph_, reporter_.overwrite()).Create();

    const auto subject = OpenSubject(source_, model_.options(), replay);
    if (report.kind == Kind::kAgainstBase) {
      Launchers launchers;
      Setup& base = options.setups.back();
      if (const auto version =
              CompleteBase(base, options.setups.front(), subject->recorded_version()))
        CheckBaseVersion(*version, *launchers.fresh.Start({.tensorflow = base.tensorflow}));
      report.is_repeatability_test =
          AreSameSetup(options.setups.front(), options.setups.back(), launchers.installations);
    }
    for (Setup& setup : options.setups)
      judging_.AddPackageOps([&] { return OpenSource(source_, model_.options()); }, replay,
                             {&setup});
    Progress progress;
    options.progress = [&](const std::string& text) { progress.Show(text); };
    report.result = Bench(*subject, options);
    progress.Clear();
    if (HoldsCalls(source_))
      report.growth =
          Summarise(*OpenSource(source_, model_.options()), {}, Reading::kByIndex, nullptr).growth;

    if (cost_file && !report.result.has_failed()) {
      cost_file->Append(report.result.setups.front().cost_graph);
      cost_graph->Commit();
    }
    return Deliver(report, (report.result.has_failed() ? "replay " : "trace -o trace.json ") +
                               ShellQuoted(source_) + WordsOf(setup_.Flags()) +
                               WordsOf(model_.Flags()));
  }

 private:
  int Deliver(const BenchReport& report, const std::string& next) {
    const ExitCode exit = BenchExitCode(report);
    return reporter_.Deliver({source_, exit, exit == kFailed ? "failed" : "undecided",
                              BenchText(report, setup_.detail()), [&] { return ToJson(report); },
                              [&] { return ChartsOf(report.result); }, next});
  }

  int RunConverted() {
    ConvertedFlags::Refuse(
        {{"--cost-graph", !cost_graph_.empty()}, {"--concurrency", !concurrency_.empty()}});
    BenchReport report = ReadComparison();
    if (report.kind == Kind::kAlone) report.kind = Kind::kAgainstBase;
    const ConversionFlags flags{source_, setup_, base_, judging_, model_, reporter_};
    Progress progress;
    const auto conversion = converted_.Open(flags, ConvertedFlags::Results::kRecorded, progress);
    const auto check = [&](const SettingValues& values) {
      ModelSettings::Parse(conversion->file().product(), values, "--sweep");
    };
    BenchOptions options = ReadOptions(
        report.kind,
        Sweep(SetupOfRuntime(*conversion, conversion->options().settings), sweeps_, check),
        conversion->compare().base);
    options.progress = [&](const std::string& text) { progress.Show(text); };
    // The user's tolerances are for the converted model.
    const ReplayOptions& given = conversion->compare().replay;
    const ReplayOptions replay{.calls = given.calls,
                               .timeout_seconds = given.timeout_seconds,
                               .allow_read = given.allow_read,
                               .load_libraries = given.load_libraries,
                               .accept = given.accept};
    report.result = Bench(
        *ConvertedSubject(*conversion, OpenSubject(source_, model_.options(), replay)), options);
    progress.Clear();
    const bool agrees = report.result.setups.front().pass_result.verdict <= Verdict::kClose;
    return Deliver(report, agrees ? "" : "explain" + converted_.Words(flags, source_));
  }

  [[nodiscard]] BenchReport ReadComparison() const {
    BenchReport report;
    report.max_slowdown = ParseNumber<double>(max_slowdown_);
    if (const double most = report.max_slowdown.value_or(0);
        !max_slowdown_.empty() && !(most > 0 && std::isfinite(most)))
      throw Error("--max-slowdown " + max_slowdown_ +
                  " is not a valid ratio; write 1.05 to allow 5% more");
    if (base_.is_given() || report.max_slowdown) report.kind = Kind::kAgainstBase;
    if (!sweeps_.empty() && std::exchange(report.kind, Kind::kSweep) != Kind::kAlone)
      throw Error(
          "a sweep's base is its first value; drop --base-tf, --base-set and --max-slowdown");
    return report;
  }

  [[nodiscard]] BenchOptions ReadOptions(Kind kind, std::vector<Setup> setups,
                                         const Setup& base) const {
    BenchOptions options{.setups = std::move(setups), .wants_cost_graph = !cost_graph_.empty()};
    if (kind == Kind::kAgainstBase) {
      options.setups.push_back(base);
      options.reference = 1;
    }

    if (!warmup_.empty())
      options.sampling.warmup = ParseSmallCount("--warmup", warmup_, 0, 1'000'000);
    if (!concurrency_.empty())
      options.sampling.concurrency = ParseSmallCount("--concurrency", concurrency_, 1, 1024);
    if (!seconds_.empty()) options.seconds = ParseAmount("--seconds", seconds_);
    if (!rounds_.empty())
      options.rounds = ParseSmallCount("--rounds", rounds_,
                                       kind == Kind::kAlone ? 1 : kFewestRatios, kMostRounds);
    return options;
  }

  std::string source_;
  SetupFlags setup_;
  BaseFlags base_;
  ModelFlags model_;
  ConvertedFlags converted_;
  JudgingFlags judging_;
  Reporter reporter_{"bench", Reporter::Junit::kOffered};
  std::string max_slowdown_;
  std::vector<std::string> sweeps_;
  std::string warmup_;
  std::string concurrency_;
  std::string seconds_;
  std::string rounds_;
  std::string cost_graph_;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() { return std::make_unique<BenchCommand>(); }

}  // namespace tfreplay::cli
