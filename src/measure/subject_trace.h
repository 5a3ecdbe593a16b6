// Implements `tfreplay trace`: it runs a subject once, traced, and hands each call to a
// TimelineWriter.
#pragma once

#include <functional>
#include <string>

#include "measure/subject.h"
#include "trace/timeline_writer.h"

namespace tfreplay {

struct TracedCalls {
  uint64_t calls = 0;
  uint64_t ops = 0;
  bool lacks_calls = false;  // If so, `pass_result.finding` says why.
  PassResult pass_result;
};

// If no call ran, no file is left. A model's call is run once before it is traced. Whatever would
// be overwritten is refused before anything runs. Each throws Error.
TracedCalls TraceSubject(const Subject& subject, const Setup& setup, const TimelineOptions& options,
                         const std::function<void(const std::string&)>& progress);
// For a call that has run already.
TracedCalls WriteSavedTrace(const StepTrace& saved, const TimelineOptions& options);

}  // namespace tfreplay
