#pragma once

#include "calls/event_sink.h"

namespace tfreplay {

// Copies a stream. Of the calls outside `range` it keeps those that the calls in it may need: the
// earlier ones that no snapshot or recorded value stands in for, and later ones that overlap. Calls
// keep their numbers.
Copied CopyCalls(Recording& source, const CallRange& range, EventSink& sink);

}  // namespace tfreplay
