#include "hook/stretch_ends.h"

#include <algorithm>

#include "core/dtype.h"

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
  has_write_ = true;
  has_written_first_read_ |= variable == first_read_;
}

// Python reads shapes and conditions anywhere in a step.
void StretchEnds::NoteResult(const Tensor& value) {
  has_numbers_ |= IsFloating(value.dtype());
  recorded_bytes_ += value.bytes().size();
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
  // A step starts with a new batch, or once the program has all of the last one's results, or goes
  // back to the first layer after that has been trained.
  const bool starts_step = ((has_write_ || has_numbers_) && op.new_bytes >= kSmallestBatch) ||
                           (has_numbers_ && alive_ == 0) ||
                           (has_written_first_read_ && (op.read_variable == first_read_ ||
                                                        op.outside_bytes >= kSmallestBatch));
  return (is_ample || (starts_step && ops_ >= kFewestOps)) && IsBetweenSteps();
}

}  // namespace tfreplay::hook
