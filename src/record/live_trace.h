// The timeline that `record --trace` writes. No failure after its start reaches the program.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include "calls/signatures.h"
#include "tfreplay/recording.h"
#include "trace/chrome_trace.h"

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
    std::optional<StepTrace> step;  // Set if it was traced.
  };

  void Try(const std::function<void()>& action);

  std::function<void(const std::string&)> warn_;
  std::optional<ChromeTrace> file_;
  Signatures signatures_;
  std::map<CallId, OpenCall> open_;
};

}  // namespace tfreplay
