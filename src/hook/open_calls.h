// Tracks the calls that are running in this process, and tells which of them a kernel works for.
// Each call has a sequence number, which counts from 1 in its process. Everything here is
// thread-safe.
#pragma once

#include <cstdint>

#include "abi/kernel_context.h"
#include "abi/kernel_taps.h"
#include "abi/node_view.h"
#include "hook/call_traces.h"
#include "tfreplay/call.h"

namespace tfreplay::hook {

struct OpenCall;

// What BeginCall hands to LeaveCall. It has no destructor, for the reason that capture.h gives.
struct Ticket {
  uint64_t sequence = 0;  // 0 if the call is not recorded.
  OpenCall* slot = nullptr;
  OpenCall* outer = nullptr;
  abi::Maker outer_maker = abi::Maker::kOtherThread;
  uint64_t began_in = 0;  // The generation.
  Tracing tracing = Tracing::kNone;
  uint64_t earlier_failures = 0;  // See abi::FailureCount.
};

// Sends a call's beginning, and counts the call as running on this thread until LeaveCall. `frame`
// is an address in the caller's stack frame; TensorFlow's frames for this call lie just below it.
Ticket BeginCall(const void* session, std::string handle, Request&& request, const void* frame);
// Counts a random op of the open stretch as a running call, so that its draws are recorded.
Ticket EnterStretchOp(const void* frame);
// Counts a call that is left out as running, so that what its kernels take goes to no other call.
constexpr uint64_t kLeftOutSequence = UINT64_MAX - 2;
Ticket EnterLeftOutCall(const void* frame);
// Call it on the ticket's thread, once TensorFlow has returned. The caller then sends the call's
// end.
void LeaveCall(const Ticket& ticket) noexcept;
// Sends a call that has succeeded already.
void RecordInstantCall(const void* session, Request request, Response response = {});
// The same, for an op that the program never ran: it gives `values` to a variable or a table.
void RecordWrite(const void* context, const abi::NodeView& op, HandleId written,
                 std::vector<Tensor> values);

// For a call that the caller sends itself.
uint64_t TakeSequence() noexcept;
[[nodiscard]] uint64_t NextSequence() noexcept;

// The sequence number of the call that a kernel works for, or 0.
uint64_t CallOf(const abi::KernelContext& kernel) noexcept;
uint64_t CallOfThisThread() noexcept;
// An eager call's step id is a random number that the calling thread draws. This remembers the
// latest few, so that CallOf can match a kernel's step id with them.
void NoteDrawnNumber(uint64_t number) noexcept;
[[nodiscard]] bool AnyCallIsOpen() noexcept;

// Whether this thread may be working for a call: it is inside one, or it is one of TensorFlow's own
// threads.
[[nodiscard]] bool ThreadWorksForCalls() noexcept;

// holds() is true if no call was running when this object was made, and none has begun since.
class QuietPeriod {
 public:
  [[nodiscard]] bool holds() const { return was_quiet_ && NextSequence() == next_; }

 private:
  uint64_t next_ = NextSequence();
  bool was_quiet_ = !AnyCallIsOpen();
};

}  // namespace tfreplay::hook
