#include "tfreplay/replay.h"

#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "report/json.h"
#include "report/replay_text.h"
#include "runtime/source.h"

namespace tfreplay::cli {
namespace {

ExitCode ExitCodeOf(Verdict verdict) {
  if (verdict <= Verdict::kClose) return kPassed;
  return verdict <= Verdict::kUnverifiable ? kUndecided : kFailed;
}

// Each of `texts` is VALUE or NAME:VALUE. A tensor's name may have a colon of its own.
void ReadTolerances(const std::string& flag, const std::vector<std::string>& texts,
                    std::optional<double> ToleranceChoice::*part, ReplayOptions& options) {
  for (const std::string& text : texts) {
    const size_t colon = text.rfind(':');
    ToleranceChoice& choice = colon == std::string::npos
                                  ? options.tolerance
                                  : options.tolerance_by_output[text.substr(0, colon)];
    choice.*part = ParseAmount(flag, text.substr(colon + 1));
  }
}

class ReplayCommand : public Command {
 public:
  Description Describe() override {
    return Description{"replay",
                       "Run the recorded calls again, and compare with the recorded results",
                       "Exit status:\n  0  identical, close\n  1  diverged, error-changed, "
                       "incompatible, timed-out, crashed\n"
                       "  2  bad usage or unreadable input\n  3  unverifiable, drifted\n\n"
                       "Examples:\n  tfreplay replay run.tfreplay --tf new-env/bin/python\n"
                       "  tfreplay replay run.tfreplay --set onednn=off --rtol logits:1e-3",
                       {SourceFlag(&source_)}}
        .With(setup_.Flags())
        .With({{"--rtol", "[NAME:]X", &rtol_,
                "Relative tolerance for floats, or for the one output NAME"},
               {"--atol", "[NAME:]X", &atol_, "Absolute tolerance, likewise"},
               calls_.Describe("Judge only these calls; earlier ones still run"),
               {"--fail-fast", "", &fail_fast_, "Stop at the first failure"},
               {"--allow-read", "DIR", &allow_read_, "Let the graphs read files in this folder"},
               {"--load-library", "FILE", &libraries_,
                "Load this library of custom ops, which runs with your rights"},
               JsonFlag(&json_)})
        .With(model_.Flags());
  }

  int Run() override {
    ReplayOptions options{.setup = setup_.setup(),
                          .calls = calls_.range(),
                          .fail_fast = fail_fast_,
                          .timeout_seconds = setup_.timeout_seconds(),
                          .allow_read = {allow_read_.begin(), allow_read_.end()},
                          .load_libraries = {libraries_.begin(), libraries_.end()},
                          .on_incompatibilities = [](const std::vector<std::string>& list) {
                            for (const std::string& text : list) Warn(text);
                          }};
    ReadTolerances("--rtol", rtol_, &ToleranceChoice::rtol, options);
    ReadTolerances("--atol", atol_, &ToleranceChoice::atol, options);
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
  std::vector<std::string> rtol_;
  std::vector<std::string> atol_;
  std::vector<std::string> allow_read_;
  std::vector<std::string> libraries_;
  bool fail_fast_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeReplayCommand() { return std::make_unique<ReplayCommand>(); }

}  // namespace tfreplay::cli
