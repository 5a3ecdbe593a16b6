#include "record/record.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <csignal>

#include "base/text.h"
#include "calls/call_range.h"
#include "cli/flag_values.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"
#include "replay/file_omissions.h"

namespace tfreplay::cli {
namespace {

fs::path UnusedName() {
  std::error_code ignored;
  fs::path path = "run.tfreplay";
  for (int number = 2; fs::exists(path, ignored); ++number)
    path = fmt::format("run-{}.tfreplay", number);
  return path;
}

// Returns whether there is a recording that holds a call.
bool TellResult(const RecordResult& result, const fs::path& output) {
  for (const std::string& gap : result.gaps) Warn("not everything was recorded: " + gap);
  if (result.left_children)
    Warn("some of the program's children are still running, and go on unrecorded; raise --wait");
  if (result.kept_earlier_file)
    Warn(output.string() + " is still the earlier recording, as there is no new one");
  if (result.write_failed) {
    Warn(output.string() + " is missing or incomplete, as it could not be written");
    return false;
  }
  if (result.missed_window && result.program_calls > 0) {
    Warn(
        fmt::format("the program ended after {}, before recording started; choose lower --calls, "
                    "or send the signal sooner",
                    Count(result.program_calls, "call")));
    return false;
  }
  if (result.calls == 0) {
    if (result.gaps.empty()) {
      Warn(
          "the program made no TensorFlow call, so nothing was recorded. If it does use "
          "TensorFlow, "
          "`tfreplay doctor` says whether that build can be recorded");
    }
    return false;
  }
  if (!result.hashed_files.empty()) {
    Warn("--bundle-bytes was exceeded, so only a hash is kept of " +
         JoinSome({result.hashed_files.begin(), result.hashed_files.end()}, 3) +
         "; a replay needs the files themselves, and --allow-read");
  }
  std::string details;
  if (result.calls < result.program_calls)
    details += fmt::format("\n  the program made {} in all", Count(result.program_calls, "call"));
  if (const std::string left_out = result.sample.ToString(); !left_out.empty())
    details += "\n  left out " + left_out;
  if (result.sample.dropped > 0)
    Warn(
        "some calls found no room in the buffer; raise --buffer to hold several of them, and lower "
        "--sample if the disk is slow");
  constexpr uint64_t kFewestToTell = 20;
  if (result.sample.unsampled >= kFewestToTell && result.runs > 2 * result.sample.unsampled)
    details +=
        "\n  a sample keeps all calls that change state or use datasets, as Keras's predict() "
        "does; model(x) and predict_on_batch() do not";
  if (!result.bundled_files.empty())
    details += fmt::format("\n  bundled {} (`tfreplay inspect --files` lists them)",
                           Count(result.bundled_files.size(), "file"));
  const std::string unfinished =
      result.unfinished_calls > 0 ? fmt::format(" ({} unfinished)", result.unfinished_calls) : "";
  TellNext("replay " + ShellQuoted(output.native()),
           fmt::format("recorded {}{} from {} in {} ({}){}", Count(result.calls, "call"),
                       unfinished, Count(result.processes, "process"), output.native(),
                       ByteText(result.file_bytes), details));
  return true;
}

// Returns whether a replay could check all that the program did, and warns of what it could not.
bool IsWhole(const RecordResult& result, const fs::path& output,
             const std::set<FindingCode>& accept) {
  const bool has_gap = !result.gaps.empty() || result.left_children;
  if (has_gap && !accept.contains(FindingCode::kGap)) return false;
  // A pipe cannot be read back.
  if (std::error_code ignored; !fs::is_regular_file(output, ignored)) return true;
  const ReplayResult audit = AuditRecording(*Recording::Open(output), accept);
  for (const Unchecked& entry : audit.coverage.unchecked) {
    if (entry.kind == FindingCode::kGap) continue;  // TellResult has warned of each.
    Warn(fmt::format("a replay cannot check everything ({}{}): {}; {}", FindingCodeName(entry.kind),
                     entry.accepted ? ", accepted" : "", entry.message, entry.remedy));
  }
  return audit.verdict == Verdict::kIdentical;
}

int ParseSignal(const std::string& text) {
  if (text == "USR1" || text == "SIGUSR1") return SIGUSR1;
  if (text == "USR2" || text == "SIGUSR2") return SIGUSR2;
  throw Error("--signal " + text + " is not a supported signal; write USR1 or USR2");
}

class RecordCommand : public Command {
 public:
  Description Describe() override {
    return {"record",
            "Run a program, unmodified, and record its TensorFlow calls",
            "Exits with the program's own status, or 128 plus the signal that ended it.\n\n"
            "Examples:\n  tfreplay record -o run.tfreplay -- python app.py --epochs 1\n  tfreplay "
            "record --last 500 -- python train.py",
            {{"-o,--output", "FILE", &output_,
              "The recording (default: run.tfreplay, or the next free name)"},
             {"--strict", "", &strict_, "Exit 3 if nothing, or not everything, was captured"},
             accept_.Describe(),
             {"--no-seed", "", &no_seed_, "Do not record the seeds that random ops draw"},
             {"--no-source-lines", "", &no_source_lines_,
              "Do not record the file and line at which each op was made"},
             {"--all-ops", "", &all_ops_,
              "Record each eager op as a call of its own, with all its values"},
             {"--variables-every", "N", &variables_every_,
              "Read the variables after every N calls that write them; 0 is never\n(default: at "
              "growing intervals, and at the end)"},
             {"--bundle-bytes", "SIZE", &bundle_bytes_,
              "Bundle this much of the files that each process reads, and\nhash the rest (default: "
              "512MB)"},
             calls_.Describe("Only these calls, and the state that they start from"),
             {"--signal", "USR1|USR2", &signal_,
              "Start paused. Each such signal to tfreplay starts or stops recording"},
             {"--last", "N", &last_,
              "Keep only the latest N calls, and the state that they start from"},
             {"--sample", "FRACTION", &sample_,
              "Keep only this share of the calls that change no state, and\ndrop one if the buffer "
              "is full"},
             {"--buffer", "SIZE", &buffer_,
              "The buffer between each process and the disk (default: 64MiB)"},
             {"--max-bytes", "SIZE", &max_bytes_,
              "Stop recording before the file is larger, such as 2GB"},
             {"--trace", "PATH", &trace_,
              "Also write a timeline of the calls and their ops, for Perfetto"},
             {"--trace-every", "N", &trace_every_,
              "Trace only every Nth call of each signature (default: 1)"},
             {"--wait", "SECONDS", &wait_,
              "How long to wait for children that outlive the program (default: 10)"},
             force_.Describe(),
             {"--quiet", "", &is_quiet_, ""}},
            &command_};
  }

  int Run() override {
    if (command_.empty())
      throw Error(
          "there is no program to record; write it after --, as in `tfreplay record -- python "
          "app.py`");
    CheckNotInCommand(output_);
    RecordOptions options{
        .command = command_,
        .output = output_.empty() ? UnusedName() : fs::path(output_),
        .overwrite = force_.overwrite(),
        .capture = {.all_ops = all_ops_, .draws = !no_seed_, .places = !no_source_lines_},
        .calls = calls_.range(),
        .tell = Tell,
        .warn = Warn};
    ReadLimits(options);
    ReadSampling(options);
    std::set<FindingCode> accept = accept_.kinds();
    if (options.capture.variables_every == 0) accept.insert(FindingCode::kUncomparedState);
    ReadTracing(options);
    if (!wait_.empty()) options.wait_for_children = Seconds(ParseAmount("--wait", wait_));
    const RecordResult result = RecordProgram(options);
    if (result.traced_calls)
      Tell(fmt::format("traced {} in {}; open it in Perfetto", Count(*result.traced_calls, "call"),
                       trace_));
    // For `check`, whose own report says what the recording lacks.
    if (is_quiet_) return result.program.shell_code();
    const bool has_calls = TellResult(result, options.output);
    const bool lacks_trace = !trace_.empty() && !result.traced_calls;
    if (strict_ && (!has_calls || !IsWhole(result, options.output, accept) || lacks_trace))
      return kUndecided;
    return result.program.shell_code();
  }

 private:
  void ReadTracing(RecordOptions& options) const {
    if (trace_.empty() && !trace_every_.empty())
      throw Error("--trace-every needs --trace, which names the timeline's file");
    if (trace_.empty()) return;
    if (IsSameFile(trace_, options.output))
      throw Error("--trace names the recording itself; choose another name");
    options.trace = trace_;
    options.capture.trace_every =
        trace_every_.empty() ? 1 : ParseCount("--trace-every", trace_every_, 1);
  }

  void ReadSampling(RecordOptions& options) const {
    constexpr uint64_t kSmallestBuffer = 1'000'000, kLargestBuffer = uint64_t{4} << 30;
    if (!buffer_.empty()) {
      const uint64_t bytes = ParseBytes("--buffer", buffer_);
      if (bytes < kSmallestBuffer || bytes > kLargestBuffer)
        throw Error("--buffer " + buffer_ + " is not valid; give a size from 1MB to 4GiB");
      options.capture.buffer_bytes = std::bit_ceil(bytes);
    }
    if (sample_.empty()) return;
    const auto share = ParseNumber<double>(sample_);
    if (!share || !(*share > 0 && *share <= 1))
      throw Error("--sample " + sample_ +
                  " is not valid; give a number above 0 and up to 1, such as 0.01");
    if (options.calls != CallRange{} || all_ops_)
      throw Error("--sample does not go with --calls or --all-ops; give only one");
    // The hook takes 1 for no sampling, under which no call is ever dropped.
    options.capture.sample = std::min(*share, std::nextafter(1.0, 0.0));
  }

  void CheckNotInCommand(const std::string& path) const {
    std::error_code ignored;
    if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored) ||
        WouldReplaceCalls(path))
      return;
    if (std::ranges::any_of(command_,
                            [&](const std::string& word) { return IsSameFile(path, word); }))
      throw Error("-o " + path + " is a file of the program's own; choose another name");
  }

  void ReadLimits(RecordOptions& options) const {
    constexpr uint64_t kSmallestFile = 1000;
    if (!variables_every_.empty())
      options.capture.variables_every = ParseCount("--variables-every", variables_every_, 0);
    if (!bundle_bytes_.empty())
      options.capture.bundle_bytes = ParseBytes("--bundle-bytes", bundle_bytes_);
    if (!last_.empty()) options.last_calls = ParseCount("--last", last_, 1);
    if (!max_bytes_.empty()) options.max_bytes = ParseBytes("--max-bytes", max_bytes_);
    if (!signal_.empty()) options.toggle_signal = ParseSignal(signal_);
    CheckRange(options.calls, UINT64_MAX);
    if (options.max_bytes < kSmallestFile)
      throw Error("--max-bytes " + max_bytes_ +
                  " is too small for a recording; give a unit, as in 500MB");
    if (int{options.calls != CallRange{}} + int{!signal_.empty()} + int{!last_.empty()} > 1)
      throw Error("--calls, --signal and --last each choose the calls; give only one");
    if (!last_.empty() && !max_bytes_.empty())
      throw Error("--max-bytes would stop before the last calls; lower --last instead");
    if (!signal_.empty())
      Tell(fmt::format("recording is paused; start and stop it with: kill -{} {}",
                       options.toggle_signal == SIGUSR1 ? "USR1" : "USR2", getpid()));
  }

  std::vector<std::string> command_;
  CallsFlag calls_;
  AcceptFlag accept_;
  std::string variables_every_;
  std::string bundle_bytes_;
  std::string signal_;
  std::string last_;
  std::string sample_;
  std::string buffer_;
  std::string max_bytes_;
  bool all_ops_ = false;
  bool is_quiet_ = false;
  std::string output_;
  std::string wait_;
  std::string trace_;
  std::string trace_every_;
  bool strict_ = false;
  bool no_seed_ = false;
  bool no_source_lines_ = false;
  ForceFlag force_;
};

}  // namespace

std::unique_ptr<Command> MakeRecordCommand() { return std::make_unique<RecordCommand>(); }

}  // namespace tfreplay::cli
