// What `trace` does: it runs a subject, traced, and writes its timeline.
#pragma once

#include <functional>
#include <string>
#include "measure/subject.h"

namespace tfreplay {

struct TimelineOptions {
  fs::path path;
  Overwrite overwrite = Overwrite::kRefuse;
  bool each = false;  // A numbered file for each call.
  TraceDetail detail;
  std::function<void(const std::string&)> progress;
};

struct Timelines {
  uint64_t calls = 0;
  uint64_t ops = 0;
  bool lacks_calls = false;  // The outcome says why.
  PassOutcome outcome;
};

// If no call ran, no file is left. A model's call is run once before it is traced. Each throws
// Error.
Timelines WriteTimelines(const Subject& subject, const Setup& setup,
                         const TimelineOptions& options);
Timelines WriteTimelines(const StepTrace& saved, const TimelineOptions& options);

}  // namespace tfreplay
