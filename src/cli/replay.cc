#include "tfreplay/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include "base/text.h"
#include "cli/converted.h"
#include "cli/progress.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
#include "compare/lockstep.h"
#include "replay/setup_report.h"
#include "report/batch_report.h"
#include "report/charts.h"
#include "report/json.h"
#include "report/rules_report.h"
#include "runtime/installation.h"
#include "source/source_search.h"

namespace tfreplay::cli {
namespace {

constexpr uint64_t kMostJobs = 256;

ExitCode ExitCodeOfItem(const BatchItem& item) {
  return item.error.empty() ? ExitCodeOf(item.verdict()) : kBadUsage;
}

bool LacksVersion(const ReplayResult& result) {
  return std::ranges::any_of(result.setup_differences, [](const SetupDifference& one) {
    return one.name == "tensorflow" && one.recorded == kNotRecorded;
  });
}

// The words that name a base of the recorded version, where the replay's was another. Nothing if
// that version is no longer where it was recorded.
std::optional<std::string> BaseWords(const ReplayResult& result, Recording& source,
                                     const Setup& setup) {
  if (std::ranges::count(result.setup_differences, "tensorflow", &SetupDifference::name) == 0)
    return "";
  const std::string library = RecordedProcess(source).tensorflow_library;
  const std::string name = NameOfInstallation(library);
  if (name.empty() || IsSameFile(library, FindInstallation(setup.tensorflow).library))
    return std::nullopt;
  return " --base-tf " + ShellQuoted(name);
}

class ReplayCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "replay",
        "Run the recorded calls again, and compare with the recorded results",
        std::string(kVerdictStatuses) +
            "Examples:\n  tfreplay replay run.tfreplay --tf new-env/bin/python --html report.html\n"
            "  tfreplay replay run.tfreplay --set onednn=off --rtol logits:1e-3\n"
            "  tfreplay replay traffic.tfreplay --converted model.onnx\n"
            "  tfreplay replay recordings/ --jobs 4 --junit results.xml",
        {{"SOURCE", "", &sources_,
          "A recording, a TF_REPLAY_LOG_FILE log, a PredictionLog or a model;\nor several, or a "
          "folder of them"}}}
        .With(setup_.Flags())
        .With(judging_.Flags("Check only these calls; earlier ones run if they change state"))
        .With({FailFastFlag(&fail_fast_),
               {"-j,--jobs", "N", &jobs_, "Replay N sources at a time (default: 1)"},
               {"--target", "URL", &target_,
                "Run the Sessions on the TensorFlow cluster at grpc://HOST:PORT"},
               {"--target-files", "", &target_uses_files_,
                "Let them read and overwrite the recorded paths on that cluster"}})
        .With(converted_.Flags())
        .With(BaseFlagsForConverted())
        .With(reporter_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    if (converted_.is_given()) return ReplayConverted();
    if (base_.is_given())
      throw Error(
          "without --converted, replay compares with the recorded results and has no base; use "
          "`tfreplay compare`");
    reporter_.CheckPaths(sources_);
    ReplayOptions options = judging_.options(setup_);
    options.fail_fast = fail_fast_;
    options.target = target_;
    options.target_uses_files = target_uses_files_;
    options.wants_charts = reporter_.wants_page();
    const size_t jobs = jobs_.empty() ? 1 : std::min(ParseCount("--jobs", jobs_, 1), kMostJobs);
    if (!HasSeveralSources()) return ReplayOne(options);
    return ReplayMany({options, model_.options(), jobs});
  }

 private:
  [[nodiscard]] bool HasSeveralSources() const {
    return sources_.size() > 1 ||
           (!model_.options().chooses_calls() && IsFolderOfSources(sources_.front()));
  }

  std::vector<Flag> BaseFlagsForConverted() {
    std::vector<Flag> flags = base_.Flags();
    flags.front().help =
        "With --converted: compare with this TensorFlow's results,\nand not with the recorded ones";
    return flags;
  }

  int ReplayConverted() {
    const std::string& source = sources_.front();
    reporter_.CheckPaths({source, converted_.file()});
    ConvertedFlags::Refuse({{"--target", !target_.empty() || target_uses_files_},
                            {"several sources", HasSeveralSources()}});
    return converted_.Check({source, setup_, base_, judging_, model_, reporter_},
                            ConvertedFlags::Results::kRecorded, fail_fast_);
  }

  int ReplayOne(ReplayOptions options) {
    const std::string& source = sources_.front();
    FitToSource(source, model_.options(), reporter_, options);
    judging_.AddPackageOps([&] { return OpenSource(source, model_.options()); }, options,
                           {&options.setup});
    Progress progress;
    options.on_incompatibilities = WarnOfEach;
    options.on_progress = [&](uint64_t call, uint64_t last) {
      if (progress.is_due()) progress.Show(fmt::format("replaying call {} of {}", call, last));
    };
    const ReplayResult result = Replay(*OpenSource(source, model_.options()), options);
    progress.Clear();
    return reporter_.Deliver({source, ExitCodeOf(result.verdict),
                              std::string(VerdictName(result.verdict)),
                              ReplayText(result, setup_.detail()), [&] { return ToJson(result); },
                              [&] { return ChartsOf(result); }, Next(source, result)});
  }

  int ReplayMany(BatchOptions options) {
    const std::vector<fs::path> sources = ExpandFolders(sources_, Warn);
    reporter_.CheckPaths({sources.begin(), sources.end()});
    for (const fs::path& source : sources)
      judging_.AddPackageOps([&] { return OpenSource(source, model_.options()); }, options.replay,
                             {&options.replay.setup});
    Progress progress;
    options.on_progress = [&](size_t done) {
      progress.Show(fmt::format("replayed {} of {}", done, Count(sources.size(), "source")));
    };
    const Batch batch = ReplayAll(sources, options);
    progress.Clear();

    const BatchItem& worst = WorstOf(batch);
    Report report{Join(sources_, " "),
                  ExitCodeOf(worst.verdict()),
                  StateName(worst),
                  BatchText(batch, setup_.detail()),
                  [&] { return ToJson(batch); },
                  [&] { return ChartsOf(batch); }};
    if (worst.result && report.exit != kPassed) report.next = Next(worst.source, *worst.result);
    for (const BatchItem& item : batch) {
      reporter_.NoteRules(item.rules);
      StyledText text = ItemText(item, setup_.detail());
      if (item.rules) text.AppendStyled(RulesText({*item.rules}));
      report.cases.push_back({item.source, TestResultOf(ExitCodeOfItem(item)), StateName(item),
                              text.plain(), item.seconds});
      // An unreadable source makes the exit status 2, unless another source has failed.
      if (item.error.empty() || report.exit == kFailed) continue;
      if (std::exchange(report.exit, kBadUsage) != kBadUsage) TellError(item.error);
    }
    return reporter_.Deliver(std::move(report));
  }

  std::string Next(const std::string& source, const ReplayResult& result) {
    const std::string same = " " + ShellQuoted(source) + WordsOf(setup_.Flags()) +
                             judging_.Words() + WordsOf(model_.Flags());
    const bool lacks_results =
        result.compared_tensors == 0 && result.recorded_ns == 0 && LacksVersion(result);
    if (!target_.empty()) return result.verdict <= Verdict::kClose ? "" : "replay" + same;
    const auto find_base = [&] {
      return BaseWords(result, *OpenSource(source, model_.options()), setup_.setup());
    };
    const auto against_base = [&](const std::string& command) -> std::string {
      if (const auto base = find_base()) return command + same + *base;
      Tell("`tfreplay " + command +
           "` needs the earlier TensorFlow too, as --base-tf; `tfreplay doctor` lists those that "
           "are installed");
      return "doctor";
    };
    if (result.verdict <= Verdict::kClose) return "bench" + same + find_base().value_or("");
    if (result.verdict == Verdict::kIncompatible) return "doctor";
    if (result.verdict >= Verdict::kDiverged) return against_base("explain");
    if (!result.refused_folders.empty()) return "inspect " + ShellQuoted(source) + " --files";
    if (result.verdict == Verdict::kDrifted || lacks_results || result.uncompared_variables > 0)
      return against_base("compare");
    return "inspect " + ShellQuoted(source) + " --verify" + WordsOf(model_.Flags());
  }

  std::vector<std::string> sources_;
  SetupFlags setup_;
  JudgingFlags judging_;
  ModelFlags model_;
  BaseFlags base_;
  ConvertedFlags converted_;
  Reporter reporter_{"replay", Reporter::Junit::kOffered};
  std::string jobs_;
  std::string target_;
  bool target_uses_files_ = false;
  bool fail_fast_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace tfreplay::cli
