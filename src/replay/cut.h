#pragma once

#include "calls/event_sink.h"

namespace tfreplay {

// Copies a stream, keeping of the calls before `range` only those that the calls in it may need,
// and none of those after it. Calls keep their numbers.
Copied CopyCalls(Recording& source, const CallRange& range, EventSink& sink);

}  // namespace tfreplay
