#include <google/protobuf/stubs/logging.h>

#include "cli/parser.h"
#include "cli/terminal.h"

int main(int argc, char** argv) {
  using namespace tfreplay::cli;
  // Telling files apart by content makes parses fail, and protobuf would log each.
  const google::protobuf::LogSilencer silencer;
  try {
    std::vector<std::unique_ptr<Command>> commands;
    for (const auto make : {MakeRecordCommand, MakeReplayCommand, MakeCompareCommand,
                            MakeDiffCommand, MakeExplainCommand, MakeBenchCommand, MakeTraceCommand,
                            MakeWatchCommand, MakeListenCommand, MakeRunCommand, MakeInspectCommand,
                            MakeConvertCommand, MakeDoctorCommand}) {
      commands.push_back(make());
    }
    Command* command = Parse(commands, {argv + 1, argv + argc});
    return command != nullptr ? command->Run() : kPassed;
  } catch (const std::bad_alloc&) {
    Tell("error: out of memory; the input holds a tensor that is too large for this machine");
  } catch (const std::exception& error) {
    Tell(std::string("error: ") + error.what());
  }
  return kBadUsage;
}
