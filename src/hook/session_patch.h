// Intercepts the methods of a tensorflow::Session, so that capture.h sees each call.
#pragma once

namespace tfreplay::hook {

// Points a new session at a copy of its virtual table in which each method is wrapped. No other
// thread may have the session yet. If its layout is not as expected, the session stays unchanged
// and the recording gets a gap.
void PatchSession(void* session) noexcept;

}  // namespace tfreplay::hook
