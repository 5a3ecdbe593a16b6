// Copies one Session call out of the program: the request before it runs, and the result after.
// Nothing here throws; a failure becomes a gap in the recording.
#pragma once

#include <cstdint>

#include "abi/objects.h"
#include "hook/open_calls.h"
#include "hook/session_graph.h"

namespace tfreplay::hook {

// The arguments of a call, as TensorFlow's own objects. Those that the call lacks are null.
//
// This struct has no destructor on purpose. Python ends a daemon thread by unwinding it, with
// another unwinder than the one that is linked into the hook. So a function that calls TensorFlow
// must have nothing to clean up.
struct Arguments {
  CallKind kind = CallKind::kUnknown;
  const void* session = nullptr;
  const void* session_options = nullptr;
  const void* graph = nullptr;
  const void* run_options = nullptr;
  const void* callable_options = nullptr;
  const int64_t* callable = nullptr;
  const void* partial_run = nullptr;
  const abi::RawVector* named_feeds = nullptr;
  const abi::RawVector* feeds = nullptr;
  const abi::RawVector* feed_names = nullptr;
  const abi::RawVector* fetch_names = nullptr;
  const abi::RawVector* targets = nullptr;

  // Filled in by the call.
  void* const* new_session = nullptr;
  const int64_t* new_callable = nullptr;
  const void* new_partial_run = nullptr;
  const abi::RawVector* outputs = nullptr;
  const abi::RawVector* devices = nullptr;
  const void* run_metadata = nullptr;
};

struct SessionTicket {
  Ticket call;
  const void* outer_call = nullptr;
  SessionGraph::Write write = SessionGraph::Write::kNone;
  bool has_entered = false;
  uint64_t reserved_bytes = 0;  // See ReserveRoom.
};

// `arguments` must be on the caller's stack, since its address tells which kernels work for this
// call: see CallOf. Pass the result to CaptureEnd, on the same thread.
SessionTicket CaptureBegin(const Arguments& arguments) noexcept;
// `status` points at the tensorflow::Status that the call returned.
void CaptureEnd(const SessionTicket& ticket, const Arguments& arguments,
                const void* status) noexcept;
void CaptureDeletion(const void* session) noexcept;

}  // namespace tfreplay::hook
