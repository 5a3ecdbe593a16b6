#include "record/record.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cli/shared_flags.h"
#include "cli/terminal.h"

namespace tfreplay::cli {
namespace {

fs::path UnusedName() {
  std::error_code ignored;
  fs::path path = "run.tfreplay";
  for (int number = 2; fs::exists(path, ignored); ++number)
    path = fmt::format("run-{}.tfreplay", number);
  return path;
}

// Returns whether everything was captured.
bool Report(const RecordResult& result, const fs::path& output) {
  for (const std::string& gap : result.gaps) Warn("not everything was recorded: " + gap);
  if (result.left_children)
    Warn("some of the program's children are still running, and go on unrecorded; raise --wait");
  if (result.write_failed) {
    Warn(output.string() + " is missing or incomplete, as it could not be written");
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
  const std::string unfinished =
      result.unfinished_calls > 0 ? fmt::format(" ({} unfinished)", result.unfinished_calls) : "";
  Tell(fmt::format("recorded {}{} from {} in {} ({})\n  next: tfreplay replay {}",
                   Count(result.calls, "call"), unfinished, Count(result.processes, "process"),
                   output.native(), ByteText(result.file_bytes), ShellQuoted(output.native())));
  return result.gaps.empty() && !result.left_children;
}

class RecordCommand : public Command {
 public:
  Description Describe() override {
    return {"record",
            "Run a program, unmodified, and record its TensorFlow calls",
            "Exits with the program's own status, or 128 plus the signal that ended it.\n\n"
            "Example:\n  tfreplay record -o run.tfreplay -- python app.py --epochs 1",
            {{"-o,--output", "FILE", &output_,
              "The recording (default: run.tfreplay, or the next free name)"},
             {"--strict", "", &strict_, "Exit 3 if nothing, or not everything, was captured"},
             {"--no-seed", "", &no_seed_,
              "Leave unseeded random ops unseeded (at present they always are)"},
             {"--wait", "SECONDS", &wait_,
              "How long to wait for children that outlive the program (default: 10)"},
             force_.Describe()},
            &command_};
  }

  int Run() override {
    if (command_.empty())
      throw Error(
          "there is no program to record; write it after --, as in `tfreplay record -- python "
          "app.py`");
    RecordOptions options{.command = command_,
                          .output = output_.empty() ? UnusedName() : fs::path(output_),
                          .overwrite = force_.overwrite(),
                          .warn = Warn};
    if (!wait_.empty()) options.wait_for_children = Seconds(ParseAmount("--wait", wait_));
    const RecordResult result = RecordProgram(options);
    const bool captured_all = Report(result, options.output);
    return strict_ && !captured_all ? kUndecided : result.program.shell_code();
  }

 private:
  std::vector<std::string> command_;
  std::string output_;
  std::string wait_;
  bool strict_ = false;
  bool no_seed_ = false;
  ForceFlag force_;
};

}  // namespace

std::unique_ptr<Command> MakeRecordCommand() { return std::make_unique<RecordCommand>(); }

}  // namespace tfreplay::cli
