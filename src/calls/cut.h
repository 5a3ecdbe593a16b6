// Copies a stream of calls, or a range of it that still replays.
#pragma once

#include "calls/event_sink.h"

namespace tfreplay {

// Calls keep their numbers. Outside `range`, two kinds of call are kept: earlier ones whose effects
// no snapshot or recorded value replaces, and later ones that overlap a kept call. The source is
// rewound, and for a range its start is read twice.
Copied CopyCalls(Recording& source, const CallRange& range, EventSink& sink);

}  // namespace tfreplay
