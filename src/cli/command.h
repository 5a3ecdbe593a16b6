// Defines the interface of a command. A command describes its flags as plain data, so only
// parser.cc includes CLI11, which is slow to compile. Each command has a file of its own.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace tfreplay::cli {

// The exit statuses of every command but `record`, which passes on the program's.
enum ExitCode : int { kPassed = 0, kFailed = 1, kBadUsage = 2, kUndecided = 3 };

struct Flag {
  // A switch, one value, or a value that may be repeated. Only the last positional may be.
  using Destination = std::variant<bool*, std::string*, std::vector<std::string>*>;

  std::string names;  // "-o,--output", "SOURCE" for a required positional, or "[FILE]" for a list
                      // that may be empty.
  std::string value_name;
  Destination destination;
  std::string help;  // Without one the flag is hidden.

  [[nodiscard]] bool is_positional() const { return !names.starts_with('-'); }
};

struct Description {
  std::string name;
  std::string summary;  // Without one the command is hidden.
  std::string epilogue;
  std::vector<Flag> flags;
  // If set, it receives the words after the flags, or after "--".
  std::vector<std::string>* command_line = nullptr;

  Description& With(const std::vector<Flag>& more) {
    flags.insert(flags.end(), more.begin(), more.end());
    return *this;
  }
};

class Command {
 public:
  virtual ~Command() = default;
  // The flags point into the command, and the parser fills them in before Run.
  virtual Description Describe() = 0;
  // Throws Error for bad usage or unreadable input.
  virtual int Run() = 0;
};

std::unique_ptr<Command> MakeCheckCommand();
std::unique_ptr<Command> MakeRecordCommand();
std::unique_ptr<Command> MakeReplayCommand();
std::unique_ptr<Command> MakeCompareCommand();
std::unique_ptr<Command> MakeDiffCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeBenchCommand();
std::unique_ptr<Command> MakeTraceCommand();
std::unique_ptr<Command> MakeWatchCommand();
std::unique_ptr<Command> MakeListenCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeInspectCommand();
std::unique_ptr<Command> MakeConvertCommand();
std::unique_ptr<Command> MakeDoctorCommand();
std::unique_ptr<Command> MakeCompletionCommand();
std::vector<std::unique_ptr<Command>> MakeBridgeCommands();

// All of them, in the order of the help.
std::vector<std::unique_ptr<Command>> MakeCommands();

}  // namespace tfreplay::cli
