#include "hook/stretch_ends.h"

#include <algorithm>

namespace tfreplay::hook {
namespace {

struct StretchSize {
  uint64_t ops;
  uint64_t bytes;
};

// A call costs about as much to record as a few ops.
constexpr uint64_t kFewestOps = 32;
constexpr StretchSize kAmpleStretch{4096, 32'000'000};
constexpr StretchSize kLargestStretch{65'536, 256'000'000};
// Smaller feeds are axes, shapes and coefficients, which come anywhere in a step.
constexpr uint64_t kSmallestBatch = 256;
constexpr uint64_t kNegligibleBytes = 16'384;

}  // namespace

void StretchEnds::NoteOp(const Next& op) {
  ++ops_;
  recorded_bytes_ += op.fed_bytes;
  if (first_read_ == HandleId::kNone) first_read_ = op.read_variable;
}

void StretchEnds::NoteWrite(HandleId variable) {
  has_outcome_ = true;
  has_written_first_read_ |= variable == first_read_;
}

void StretchEnds::NoteResult(uint64_t bytes) {
  has_outcome_ = true;
  recorded_bytes_ += bytes;
}

void StretchEnds::NoteMade(const EagerTensor& tensor) {
  most_alive_ = std::max(most_alive_, ++alive_);
  alive_bytes_ += tensor.bytes;
  unused_bytes_ += tensor.bytes;
}

void StretchEnds::NoteFirstUse(const EagerTensor& tensor) { unused_bytes_ -= tensor.bytes; }

void StretchEnds::NoteGone(const EagerTensor& tensor) {
  --alive_;
  alive_bytes_ -= tensor.bytes;
  if (!tensor.is_used) unused_bytes_ -= tensor.bytes;
}

// A tape keeps most tensors alive until its step is over. The gradients may outlive the step, but
// by then they have all been used.
bool StretchEnds::IsBetweenSteps() const {
  return 2 * alive_ <= most_alive_ && unused_bytes_ <= kNegligibleBytes;
}

bool StretchEnds::EndsBefore(const Next& op) const {
  const auto has_reached = [&](const StretchSize& size) {
    return ops_ >= size.ops || recorded_bytes_ >= size.bytes;
  };
  if (has_reached(kLargestStretch)) return true;
  const bool is_ample = has_reached(kAmpleStretch);
  if (is_ample && alive_bytes_ <= std::max(kNegligibleBytes, recorded_bytes_ / 16)) return true;
  // A step starts with a new batch, or goes back to the first layer once that has been trained.
  const bool starts_step = (has_outcome_ && op.fed_bytes >= kSmallestBatch) ||
                           (has_written_first_read_ && (op.read_variable == first_read_ ||
                                                        op.outside_bytes >= kSmallestBatch));
  return (is_ample || (starts_step && ops_ >= kFewestOps)) && IsBetweenSteps();
}

}  // namespace tfreplay::hook
