// This process's line to the collector. It is made at first use, and anew in a forked child.
// Everything here is thread-safe, and nothing throws or waits for ever.
#pragma once

#include <cerrno>
#include <exception>
#include <string>

#include "ipc/control.h"
#include "ipc/hook_messages.h"

namespace tfreplay::hook {

// Whether there is a collector to send to.
bool IsRecording() noexcept;
// The same, without trying to connect.
bool IsConnected() noexcept;

void Send(const ipc::HookMessage& message) noexcept;

// Puts a gap in the recording.
void ReportMissed(const char* reason) noexcept;

// Blank if there is no collector.
ipc::Control& Orders() noexcept;

// A library of ops was loaded. That alone makes no connection.
void NoteLibrary(const char* path) noexcept;

// Keeps our failures, and our errno, from the program.
template <typename Action>
void Guarded(const Action& action) noexcept {
  const int saved_errno = errno;
  try {
    action();
  } catch (const std::exception& error) {
    ReportMissed(error.what());
  }
  errno = saved_errno;
}

}  // namespace tfreplay::hook
