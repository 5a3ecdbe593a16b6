#include "base/text.h"
#include "cli/converted.h"
#include "cli/progress.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
#include "report/charts.h"
#include "report/compare_report.h"
#include "runtime/base_setup.h"

namespace tfreplay::cli {
namespace {

class CompareCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "compare",
        "Run the calls on two setups in lockstep, and compare them with each other",
        std::string(kVerdictStatuses) +
            "Examples:\n"
            "  tfreplay compare run.tfreplay --tf new/bin/python --base-tf old/bin/python\n"
            "  tfreplay compare run.tfreplay --set onednn=on --base-set onednn=off --free-running",
        {SourceFlag(&source_)}}
        .With(setup_.Flags())
        .With(base_.Flags())
        .With({{"--free-running", "", &is_free_running_,
                "Let each setup keep its own variables, and show how they drift"}})
        .With(judging_.Flags("Check only these calls; earlier ones still run"))
        .With({FailFastFlag(&fail_fast_)})
        .With(converted_.Flags())
        .With(reporter_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    reporter_.CheckPaths({source_, converted_.file()});
    if (converted_.is_given()) {
      ConvertedFlags::Refuse({{"--free-running", is_free_running_}});
      return converted_.Check({source_, setup_, base_, judging_, model_, reporter_},
                              ConvertedFlags::Results::kFromTensorFlow, fail_fast_);
    }
    CompareOptions options{judging_.options(setup_)};
    options.replay.fail_fast = fail_fast_;
    options.replay.on_incompatibilities = WarnOfEach;
    options.replay.wants_charts = reporter_.wants_page();

    const SourceOpener open = OpenerOf(source_, model_.options());
    FitToSource(source_, model_.options(), reporter_, options.replay);
    options.base = base_.setup();
    options.required_version =
        CompleteBase(options.base, options.replay.setup, RecordedVersion(*open()));
    judging_.AddPackageOps(open, options.replay, {&options.replay.setup, &options.base});
    Progress progress;
    options.progress = [&](const std::string& text) { progress.Show(text); };
    const CompareResult result =
        CompareSetups(open, options, is_free_running_ ? Coupling::kFree : Coupling::kLocked);
    progress.Clear();

    const Verdict verdict = result.replay.verdict;
    return reporter_.Deliver({source_, ExitCodeOf(verdict), std::string(VerdictName(verdict)),
                              CompareText(result, setup_.detail()), [&] { return ToJson(result); },
                              [&] { return ChartsOf(result.replay); }, Next(verdict)});
  }

 private:
  std::string Next(Verdict verdict) {
    const std::string source = " " + ShellQuoted(source_) + WordsOf(model_.Flags());
    const std::string same =
        source + WordsOf(setup_.Flags()) + WordsOf(base_.Flags()) + judging_.Words();
    if (verdict <= Verdict::kClose) return "bench" + same;
    if (verdict == Verdict::kDrifted) return "compare" + same;
    return verdict == Verdict::kUnverifiable ? "inspect" + source : "explain" + same;
  }

  std::string source_;
  SetupFlags setup_;
  BaseFlags base_;
  JudgingFlags judging_;
  ModelFlags model_;
  ConvertedFlags converted_;
  Reporter reporter_{"compare", Reporter::Junit::kOffered};
  bool is_free_running_ = false;
  bool fail_fast_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace tfreplay::cli
