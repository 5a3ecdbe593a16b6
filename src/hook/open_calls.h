// The calls that are running in this process, and which of them a kernel works for. Thread-safe.
#pragma once

#include <cstdint>

#include "abi/kernel_context.h"
#include "hook/call_traces.h"
#include "tfreplay/call.h"

namespace tfreplay::hook {

struct OpenCall;

// Trivial, for the reason that capture.h gives.
struct Ticket {
  uint64_t sequence = 0;  // 0 if the call is not recorded.
  OpenCall* slot = nullptr;
  OpenCall* outer = nullptr;
  bool outer_was_direct = false;
  Tracing tracing = Tracing::kNone;
};

// Sends a call's beginning, and counts it as running on this thread, below the address `frame`.
Ticket BeginCall(const void* session, std::string handle, Request&& request, const void* frame);
// TensorFlow has returned. The caller goes on to send the call's end.
void LeaveCall(const Ticket& ticket) noexcept;
// Sends a call that has succeeded already.
void RecordInstantCall(const void* session, Request request);

[[nodiscard]] uint64_t NextSequence() noexcept;

// The sequence number of the call that a kernel works for, or 0.
uint64_t CallOf(const abi::KernelContext& kernel) noexcept;
uint64_t CallOfThisThread() noexcept;
// An eager call's step id is a random number that its thread drew.
void NoteDrawnNumber(uint64_t number) noexcept;
[[nodiscard]] bool AnyCallIsOpen() noexcept;

// Whether what this thread does may be work for some call: it is in one, or is TensorFlow's own.
[[nodiscard]] bool ThreadWorksForCalls() noexcept;

// Tells whether any call has run since it was made.
class QuietPeriod {
 public:
  [[nodiscard]] bool holds() const { return was_quiet_ && NextSequence() == next_; }

 private:
  uint64_t next_ = NextSequence();
  bool was_quiet_ = !AnyCallIsOpen();
};

}  // namespace tfreplay::hook
