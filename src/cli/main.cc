#include <google/protobuf/stubs/logging.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "cli/parser.h"
#include "cli/terminal.h"

namespace tfreplay::cli {
namespace {

// Ends this process when the reader of standard output goes away. The Python package asks for that,
// so that a killed caller leaves no replay running. Returns whether it was asked for.
bool EndWithReader() {
  constexpr const char* kVariable = "TFREPLAY_END_WITH_READER";
  if (std::getenv(kVariable) == nullptr) return false;
  unsetenv(kVariable);
  std::thread([] {
    pollfd reader{STDOUT_FILENO, 0, 0};
    if (TEMP_FAILURE_RETRY(poll(&reader, 1, -1)) > 0) kill(getpid(), SIGTERM);
  }).detach();
  return true;
}

int ParseAndRun(std::vector<std::string> words) {
  try {
    const auto commands = MakeCommands();
    Command* command = Parse(commands, std::move(words));
    return command != nullptr ? command->Run() : kPassed;
  } catch (const std::bad_alloc&) {
    TellError("out of memory; the input holds a tensor that is too large for this machine");
  } catch (const std::exception& error) {
    TellError(error.what());
  }
  return kBadUsage;
}

}  // namespace

std::vector<std::unique_ptr<Command>> MakeCommands() {
  std::vector<std::unique_ptr<Command>> commands = MakeBridgeCommands();
  for (const auto make :
       {MakeCheckCommand, MakeRecordCommand, MakeReplayCommand, MakeCompareCommand, MakeDiffCommand,
        MakeExplainCommand, MakeBenchCommand, MakeTraceCommand, MakeWatchCommand, MakeListenCommand,
        MakeRunCommand, MakeInspectCommand, MakeConvertCommand, MakeDoctorCommand,
        MakeCompletionCommand}) {
    commands.push_back(make());
  }
  return commands;
}

}  // namespace tfreplay::cli

int main(int argc, char** argv) {
  using namespace tfreplay::cli;
  // Telling files apart by content makes parses fail, and protobuf would log each.
  const google::protobuf::LogSilencer silencer;
  // With a handler, a write past the limit on file sizes fails and does not kill us. A program that
  // we start would inherit SIG_IGN, but does not inherit a handler.
  if (std::signal(SIGXFSZ, [](int /*number*/) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, waitpid would give no exit status.
  const bool serves_python = EndWithReader();
  const int status = ParseAndRun({argv + 1, argv + argc});
  // A Python that ignores SIGCHLD, or reaps children elsewhere, is told that every child exited 0.
  if (serves_python) Tell("exit " + std::to_string(status));
  return status;
}
