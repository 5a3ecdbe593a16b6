#pragma once

namespace tfreplay::hook {

// Points a new tensorflow::Session at a copy of its virtual table in which each method is wrapped
// in a capture. If the session is not laid out as expected, it stays as it is and a gap is noted.
void PatchSession(void* session) noexcept;

}  // namespace tfreplay::hook
