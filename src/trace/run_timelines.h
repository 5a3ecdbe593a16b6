// Writes a timeline for each run of a tracing session.
#pragma once

#include <mutex>

#include "tfreplay/tracer_session.h"
#include "trace/chrome_trace.h"

namespace tfreplay {

// Thread-safe.
class RunTimelines {
 public:
  // Makes the folder. Throws Error.
  explicit RunTimelines(const TracerOptions& options);

  // Returns the file. If that cannot be written it warns, and returns nothing.
  std::optional<fs::path> Write(CallSpan span, std::string_view run_metadata);

 private:
  fs::path Reserve();

  const bool each_time_;
  const std::function<void(const std::string&)> warn_;
  fs::path path_;

  std::mutex mutex_;
  uint64_t runs_ = 0;
  uint64_t next_number_ = 0;
  bool is_failing_ = false;  // One warning serves a row of failures.
};

}  // namespace tfreplay
