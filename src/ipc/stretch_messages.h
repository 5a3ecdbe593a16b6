// Declares the messages by which the hook describes a stretch of eager code, op by op. The
// collector assembles each stretch into one call. A process has at most one open stretch, and
// numbers its stretches from 1.
#pragma once

#include "ipc/wire.h"

namespace tfreplay::ipc {

// In place of a call's sequence number, for a value that the open stretch's latest op took.
constexpr uint64_t kStretchSequence = UINT64_MAX;

// A tensor of one stretch: an output of one of its ops, or one of its feeds. Ops and feeds are each
// numbered from 0, in the order in which they were sent.
struct StretchTensor {
  static constexpr int32_t kFeed = -1;

  int32_t op = kFeed;
  int32_t slot = 0;  // For a feed, its number.
};

struct StretchOpened {
  uint64_t stretch = 0;
  int64_t thread = 0;
  uint64_t session = 0;
};

// A tensor or a handle enters the open stretch. A handle's value is opaque.
struct StretchFeed {
  HandleId handle = HandleId::kNone;
  Tensor value;
};

// An op is about to run. It is sent first, so that the recording holds an op that crashes.
struct StretchOp {
  Bytes op;
  Bytes device;
  Bytes attrs;  // NameAttrList.
  std::vector<StretchTensor> inputs;
  int32_t output_count = 0;
  Bytes file;  // Of its place in the program. Empty if that is unknown.
  int32_t line = 0;
};

// An op of the open stretch is no part of it after all. No other op has taken its outputs.
struct OpWithdrawn {
  int32_t op = 0;
};

// A tensor leaves a stretch. That may come after the stretch's end, until it is settled.
struct StretchResult {
  uint64_t stretch = 0;
  StretchTensor tensor;
  Tensor value;
};

// The stretch takes its place among the process's calls.
struct StretchEnded {
  uint64_t stretch = 0;
  uint64_t sequence = 0;  // 0 if all of its ops were withdrawn.
  int64_t busy_ns = 0;    // The time that TensorFlow took for its ops.
};

// A stretch that has ended will get no more results.
struct StretchSettled {
  uint64_t stretch = 0;
};

using StretchPart =
    std::variant<StretchOpened, StretchFeed, StretchOp, OpWithdrawn, StretchResult, StretchSettled>;

void Fields(Is<StretchTensor> auto& m, auto& visit) { visit(m.op, m.slot); }
void Fields(Is<StretchOpened> auto& m, auto& visit) { visit(m.stretch, m.thread, m.session); }
void Fields(Is<StretchFeed> auto& m, auto& visit) { visit(m.handle, m.value); }
void Fields(Is<StretchOp> auto& m, auto& visit) {
  visit(m.op, m.device, m.attrs, m.inputs, m.output_count, m.file, m.line);
}
void Fields(Is<OpWithdrawn> auto& m, auto& visit) { visit(m.op); }
void Fields(Is<StretchResult> auto& m, auto& visit) { visit(m.stretch, m.tensor, m.value); }
void Fields(Is<StretchEnded> auto& m, auto& visit) { visit(m.stretch, m.sequence, m.busy_ns); }
void Fields(Is<StretchSettled> auto& m, auto& visit) { visit(m.stretch); }

}  // namespace tfreplay::ipc
