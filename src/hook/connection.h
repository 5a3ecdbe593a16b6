// Connects this process to the collector. The connection is made at first use, and again in a
// forked child. Everything here is thread-safe, and nothing throws or waits for ever.
#pragma once

#include <cerrno>
#include <exception>
#include <string>

#include "ipc/control.h"
#include "ipc/hook_messages.h"

namespace tfreplay::hook {

// Whether there is a collector to send to. The first call tries to connect.
bool IsRecording() noexcept;
// The same, without trying to connect.
bool IsConnected() noexcept;

// For a process that was started without the hook. It is recorded only between these two, and the
// first returns whether it could connect.
bool ConnectForBlock(const char* collector) noexcept;
void Disconnect() noexcept;

void Send(const ipc::HookMessage& message) noexcept;
// Every call sends these two, and to make a HookMessage of one would cost as much as to send it.
void Send(const ipc::Began& message) noexcept;
void Send(const ipc::Ended& message) noexcept;
// The size of all messages so far.
uint64_t SentBytes() noexcept;

// How many bytes could be sent now without waiting. It takes no lock.
uint64_t RoomInBuffer() noexcept;

// Puts a gap in the recording.
void ReportMissed(const char* reason) noexcept;

// The collector's options and requests, in shared memory. Without a connection they have their
// default values.
ipc::Control& Orders() noexcept;

// Notes that the program loaded a library of ops. This does not connect: the path is sent once
// there is a connection.
void NoteLibrary(const char* path, std::string_view op_list) noexcept;

// Runs `action` so that the program cannot notice it: an exception becomes a gap in the recording,
// and errno is restored. All hook code that may throw must run inside this.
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
