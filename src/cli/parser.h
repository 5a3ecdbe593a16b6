// Parses the command line, and prints the help from the commands' descriptions.
#pragma once

#include "cli/command.h"

namespace tfreplay::cli {

// Fills in the flags of the command that `words` name, and returns it. Null if help or the version
// was asked for, and printed. Throws Error for bad usage.
Command* Parse(const std::vector<std::unique_ptr<Command>>& commands,
               std::vector<std::string> words);

}  // namespace tfreplay::cli
