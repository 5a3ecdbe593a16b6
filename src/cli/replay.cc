#include "tfreplay/replay.h"

#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "cli/verdicts.h"
#include "report/json.h"
#include "report/replay_text.h"
#include "runtime/source.h"

namespace tfreplay::cli {
namespace {

class ReplayCommand : public Command {
 public:
  Description Describe() override {
    return Description{"replay",
                       "Run the recorded calls again, and compare with the recorded results",
                       std::string(kVerdictStatuses) +
                           "Examples:\n  tfreplay replay run.tfreplay --tf new-env/bin/python\n"
                           "  tfreplay replay run.tfreplay --set onednn=off --rtol logits:1e-3",
                       {SourceFlag(&source_)}}
        .With(setup_.Flags())
        .With(tolerances_.Flags())
        .With({calls_.Describe("Judge only these calls; earlier ones still run"),
               {"--fail-fast", "", &fail_fast_, "Stop at the first failure"}})
        .With(access_.Flags())
        .With({JsonFlag(&json_)})
        .With(model_.Flags());
  }

  int Run() override {
    ReplayOptions options{.setup = setup_.setup(),
                          .calls = calls_.range(),
                          .fail_fast = fail_fast_,
                          .timeout_seconds = setup_.timeout_seconds(),
                          .on_incompatibilities = WarnOfEach};
    tolerances_.ApplyTo(options);
    access_.ApplyTo(options);
    const ReplayResult result = Replay(*OpenSource(source_, model_.options()), options);
    Print(json_ ? ToJson(result)
                : ReplayText(result, options.setup.verbose ? Detail::kFull : Detail::kBrief));
    return ExitCodeOf(result.verdict);
  }

 private:
  std::string source_;
  SetupFlags setup_;
  ModelFlags model_;
  CallsFlag calls_;
  ToleranceFlags tolerances_;
  AccessFlags access_;
  bool fail_fast_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace tfreplay::cli
