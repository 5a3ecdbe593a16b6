// Runs a program with the hook preloaded, and records it.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include <optional>
#include "base/process.h"
#include "calls/sample_counts.h"
#include "ipc/control.h"
#include "tfreplay/call.h"

namespace tfreplay {

struct RecordOptions {
  std::vector<std::string> command;
  fs::path output;
  Overwrite overwrite = Overwrite::kRefuse;
  Seconds wait_for_children{10};
  ipc::CaptureOptions capture;

  // Ways to keep less than all calls. The first three exclude each other.
  CallRange calls;
  int toggle_signal = 0;  // If set, recording starts paused, and this signal starts or stops it.
  uint64_t last_calls = 0;
  uint64_t max_bytes = UINT64_MAX;

  fs::path trace;  // For a timeline of the calls that `capture.trace_every` chooses.

  std::function<void(const std::string&)> tell;
  // Called at once when recording fails, while the program goes on.
  std::function<void(const std::string&)> warn;
};

struct RecordResult {
  ExitStatus program;
  uint64_t program_calls = 0;
  uint64_t calls = 0;  // In the file.
  uint64_t runs = 0;   // Calls that run ops.
  uint64_t stateless_ops = 0;
  SampleCounts sample;
  uint64_t unfinished_calls = 0;
  uint64_t processes = 0;
  uint64_t file_bytes = 0;
  bool write_failed = false;
  bool kept_earlier_file = false;  // The program made no call, so the file was not replaced.
  bool left_children = false;
  bool missed_window = false;            // The program ended before the calls that were asked for.
  std::optional<uint64_t> traced_calls;  // Set if a timeline was written.
  std::vector<std::string> gaps;
  std::set<std::string> bundled_files;
  std::set<std::string> hashed_files;
};

// Takes over this process's signals and children, so it is for a program's main thread. Throws
// Error only before the command has started.
RecordResult RecordProgram(const RecordOptions& options);

}  // namespace tfreplay
