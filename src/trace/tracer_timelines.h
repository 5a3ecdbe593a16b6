// Writes the timelines of one tracing session, in C++ or in Python. It wraps a TimelineWriter that
// is configured from TracerOptions, so that the session's threads can share it.
#pragma once

#include <mutex>

#include "tfreplay/tracer_session.h"
#include "trace/timeline_writer.h"

namespace tfreplay {

// Thread-safe.
class TracerTimelines {
 public:
  // Makes the folder. Throws Error.
  explicit TracerTimelines(const TracerOptions& options);

  // Numbers the run, and returns its file. If that cannot be written it warns, and returns nothing.
  std::optional<fs::path> Write(CallSpan span, std::string_view run_metadata);

 private:
  const std::function<void(const std::string&)> warn_;
  std::mutex mutex_;
  uint64_t runs_ = 0;
  std::string failure_;  // Told only once the lock is free, since `warn_` may run the session.
  TimelineWriter writer_;
};

}  // namespace tfreplay
