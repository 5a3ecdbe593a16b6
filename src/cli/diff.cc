#include "base/text.h"
#include "cli/reporter.h"
#include "cli/subject.h"
#include "cli/verdicts.h"
#include "format/open.h"
#include "report/compare_report.h"

namespace tfreplay::cli {
namespace {

std::unique_ptr<Recording> OpenCalls(const std::string& path) {
  if (HoldsCalls(path)) return OpenSource(path, {});
  throw Error(path +
              " is neither a recording nor a TF_REPLAY_LOG_FILE log; for a model, make one with "
              "`tfreplay run MODEL -o FILE`");
}

class DiffCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "diff",
        "Compare two recordings: their settings, graphs, feeds and results",
        std::string(kVerdictStatuses) + "Example:\n  tfreplay diff before.tfreplay after.tfreplay",
        {{"FIRST", "", &first_, "The recording or stock log that is the base"},
         {"SECOND", "", &second_, "The one to compare with it"}}}
        .With(tolerances_.Flags())
        .With({accept_.Describe(),
               calls_.Describe("Check only these calls of the first file"),
               FailFastFlag(&fail_fast_),
               {"--verbose", "", &verbose_, "Do not shorten the report"}})
        .With(reporter_.Flags());
  }

  int Run() override {
    reporter_.CheckPaths({first_, second_});
    ReplayOptions options{
        .calls = calls_.range(), .fail_fast = fail_fast_, .accept = accept_.kinds()};
    tolerances_.ApplyTo(options);

    const auto first = OpenCalls(first_);
    FitToSource(first_, {}, reporter_, options);
    const DiffResult result = Diff(*first, *OpenCalls(second_), options);
    const Verdict verdict = result.replay.verdict;
    Report report{first_ + " and " + second_, ExitCodeOf(verdict),
                  std::string(VerdictName(verdict)),
                  DiffText(result, verbose_ ? Detail::kFull : Detail::kBrief),
                  [&] { return ToJson(result); }};
    if (verdict > Verdict::kClose)
      report.next = "check " + ShellQuoted(first_) + " " + ShellQuoted(second_);
    return reporter_.Deliver(std::move(report));
  }

 private:
  std::string first_;
  std::string second_;
  CallsFlag calls_;
  ToleranceFlags tolerances_;
  AcceptFlag accept_;
  bool fail_fast_ = false;
  bool verbose_ = false;
  Reporter reporter_{"diff", Reporter::Junit::kOffered};
};

}  // namespace

std::unique_ptr<Command> MakeDiffCommand() { return std::make_unique<DiffCommand>(); }

}  // namespace tfreplay::cli
