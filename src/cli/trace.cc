#include <fmt/core.h>
#include "base/text.h"
#include "cli/command.h"
#include "cli/compiled_hint.h"
#include "cli/progress.h"
#include "cli/shared_flags.h"
#include "cli/subject.h"
#include "cli/terminal.h"
#include "format/open.h"
#include "measure/subject_trace.h"
#include "model/model_file.h"

namespace tfreplay::cli {
namespace {

class TraceCommand : public Command {
 public:
  Description Describe() override {
    return Description{
        "trace",
        "Run the calls, and write a timeline of their ops for Perfetto",
        "SOURCE may also be a serialised RunMetadata, which needs no TensorFlow.\n"
        "Exits 1 if a call newly failed, and 3 if none could be run or damage ended the replay "
        "early.\n\n"
        "Examples:\n  tfreplay trace run.tfreplay -o trace.json --calls 100-110\n"
        "  tfreplay trace run_metadata.pb -o trace.json --dataflow --memory",
        {SourceFlag(&source_),
         {"-o,--output", "FILE", &output_, "The timeline, in Chrome's JSON format"},
         {"--each", "", &each_, "A file for each call: NAME_0.json, NAME_1.json and so on"},
         {"--dataflow", "", &detail_.dataflow, "Draw an arrow from each op to those that use it"},
         {"--memory", "", &detail_.memory, "Add a counter for each allocator"},
         calls_.Describe("Trace only these calls; earlier ones still run"),
         force_.Describe()}}
        .With(setup_.Flags())
        .With(access_.Flags())
        .With(model_.Flags());
  }

  int Run() override {
    if (output_.empty()) throw Error("-o is missing; name the timeline's file, such as trace.json");
    CheckNotSource("-o", output_, source_);
    const TracedCalls written = Write();
    const PassResult& pass_result = written.pass_result;
    if (pass_result.verdict >= Verdict::kDiverged || written.lacks_calls || pass_result.has_losses)
      Warn(pass_result.finding);
    if (std::error_code ignored; each_ && fs::exists(NumberedPath(output_, written.calls), ignored))
      Warn(NumberedPath(output_, written.calls).string() +
           " and any after it are from an earlier trace");
    if (written.calls == 0) {
      Warn("no call ran any op, so there is no timeline");
      return pass_result.has_failed() ? kFailed : kUndecided;
    }
    std::string files = each_ ? NumberedPath(output_, 0).native() : output_;
    if (each_ && written.calls > 1)
      files += " to " + NumberedPath(output_, written.calls - 1).native();
    Tell(fmt::format("wrote {}: {} of {}; open it in Perfetto", files, Count(written.ops, "op"),
                     Count(written.calls, "call")));
    if (pass_result.has_failed()) return kFailed;
    return pass_result.stopped_at_damage ? kUndecided : kPassed;
  }

 private:
  [[nodiscard]] TracedCalls Write() const {
    Progress progress;
    const TimelineOptions options{
        output_, force_.overwrite(),
        each_ ? TimelineOptions::Files::kNumbered : TimelineOptions::Files::kOneForAll, detail_};
    ReplayOptions replay{.calls = calls_.range(), .timeout_seconds = setup_.timeout_seconds()};
    access_.ApplyTo(replay);
    if (const auto saved =
            HoldsCalls(source_) ? std::nullopt : StepTrace::Load(source_, detail_.needs())) {
      if (replay.calls != CallRange{} || model_.options().chooses_calls() ||
          !setup_.setup().settings.empty())
        throw Error(source_ +
                    " is the trace of one call that has run already; drop the options that choose "
                    "or run calls");
      return WriteSavedTrace(*saved, options);
    }
    if (!HoldsCalls(source_) && !LoadModelFile(source_, model_.options().tags))
      throw Error(
          source_ +
          " is not a recording, a log, a model or a binary RunMetadata with a trace, or it is "
          "damaged; save a RunMetadata with SerializeToString(), from a run with a trace_level");
    HintAtCompiledFunctions(*OpenerOf(source_, model_.options())(), setup_.setup());
    return TraceSubject(*OpenSubject(source_, model_.options(), replay), setup_.setup(), options,
                        [&](const std::string& text) { progress.Show(text); });
  }

  std::string source_;
  std::string output_;
  bool each_ = false;
  TraceDetail detail_;
  SetupFlags setup_;
  AccessFlags access_;
  ModelFlags model_;
  CallsFlag calls_;
  ForceFlag force_;
};

}  // namespace

std::unique_ptr<Command> MakeTraceCommand() { return std::make_unique<TraceCommand>(); }

}  // namespace tfreplay::cli
