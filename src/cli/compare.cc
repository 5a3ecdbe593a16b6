#include "cli/progress.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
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
                "Copy no variables across; show the drift, beside a control"}})
        .With(tolerances_.Flags())
        .With({calls_.Describe("Judge only these calls; earlier ones still run"),
               {"--fail-fast", "", &fail_fast_, "Stop at the first failure"}})
        .With(access_.Flags())
        .With({JsonFlag(&json_)})
        .With(model_.Flags());
  }

  int Run() override {
    CompareOptions options{{.setup = setup_.setup(),
                            .calls = calls_.range(),
                            .fail_fast = fail_fast_,
                            .timeout_seconds = setup_.timeout_seconds(),
                            .on_incompatibilities = WarnOfEach}};
    tolerances_.ApplyTo(options.replay);
    access_.ApplyTo(options.replay);
    const SourceOpener open = OpenerOf(source_, model_.options());
    options.base = CompleteBase(base_.setup(), options.replay.setup, RecordedVersion(*open()));
    Progress progress;
    options.progress = [&](const std::string& text) { progress.Show(text); };
    const CompareResult result =
        CompareSetups(open, options, is_free_running_ ? Coupling::kFree : Coupling::kLocked);
    progress.Clear();

    Print(json_ ? ToJson(result)
                : CompareText(result, options.base.verbose ? Detail::kFull : Detail::kBrief));
    return ExitCodeOf(result.replay.verdict);
  }

 private:
  std::string source_;
  SetupFlags setup_;
  BaseFlags base_;
  ModelFlags model_;
  CallsFlag calls_;
  ToleranceFlags tolerances_;
  AccessFlags access_;
  bool is_free_running_ = false;
  bool fail_fast_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeCompareCommand() { return std::make_unique<CompareCommand>(); }

}  // namespace tfreplay::cli
