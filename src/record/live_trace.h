// Pairs the traces that the hook sends for `record --trace` with their calls, and hands them to a
// TimelineWriter. No failure after its start reaches the program.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include "calls/signatures.h"
#include "tfreplay/recording.h"
#include "trace/timeline_writer.h"

namespace tfreplay {

class LiveTrace {
 public:
  // Throws Error if the file cannot be made.
  LiveTrace(const fs::path& path, Overwrite overwrite,
            std::function<void(const std::string&)> warn);

  // Must see every event.
  void Note(const Event& event);
  void Attach(CallId call, std::string_view run_metadata);
  // Returns how many calls the file holds, or nothing if it could not be written.
  std::optional<uint64_t> Finish();

 private:
  struct OpenCall {
    CallSpan span;
    std::optional<std::string> run_metadata;  // Set if it was traced.
  };

  TimelineWriter writer_;
  Signatures signatures_;
  std::map<CallId, OpenCall> open_;
};

}  // namespace tfreplay
