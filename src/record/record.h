// Runs a program, and records it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/process.h"

namespace tfreplay {

struct RecordOptions {
  std::vector<std::string> command;
  fs::path output;
  Overwrite overwrite = Overwrite::kRefuse;
  Seconds wait_for_children{10};
  // Told at once when recording fails, while the program goes on.
  std::function<void(const std::string&)> warn;
};

struct RecordResult {
  ExitStatus program;
  uint64_t calls = 0;
  uint64_t unfinished_calls = 0;
  uint64_t processes = 0;
  uint64_t file_bytes = 0;
  bool write_failed = false;
  bool left_children = false;
  std::vector<std::string> gaps;
};

// Takes over this process's signals and children, so it is for a program's main thread. Throws
// Error only before the command has started.
RecordResult RecordProgram(const RecordOptions& options);

}  // namespace tfreplay
