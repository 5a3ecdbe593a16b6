// This process's line to the collector. It is made at first use, and anew in a forked child.
// Everything here is thread-safe, and nothing throws or waits for ever.
#pragma once

#include <string>

#include "ipc/hook_messages.h"

namespace tfreplay::hook {

// Whether there is a collector to send to.
bool IsRecording() noexcept;

void Send(const ipc::HookMessage& message) noexcept;

// Puts a gap in the recording.
void ReportMissed(const char* reason) noexcept;

}  // namespace tfreplay::hook
