// Pairs the calls of two runs by what they are for, and the weights of each pair of calls.
#pragma once

#include "pairing/call_inputs.h"
#include "pairing/outline.h"

namespace tfreplay {

// The indices are places in the two sketches' lists of weights.
struct WeightPairs {
  IndexPairs pairs;
  // Scalars are left out of these, since one optimiser keeps as a variable what is a constant to
  // another.
  std::vector<std::string> only_first;
  std::vector<std::string> only_second;
};

struct CallPair {
  size_t first = 0;  // Places in the outlines.
  size_t second = 0;
  std::shared_ptr<const WeightPairs> weights;
};

// The members refer to each other, so it is not copied.
struct RunPairs {
  RunPairs(Recording& first_source, Recording& second_source);
  RunPairs(const RunPairs&) = delete;
  RunPairs& operator=(const RunPairs&) = delete;
  ~RunPairs() = default;

  [[nodiscard]] const Sketch& First(const CallPair& pair) const { return first.calls[pair.first]; }
  [[nodiscard]] const Sketch& Second(const CallPair& pair) const {
    return second.calls[pair.second];
  }

  // Whether the two calls are the same eager ops, on tensors that are cut up in ways that do not
  // fit each other.
  [[nodiscard]] bool TakeOtherTensors(const CallPair& pair) const;
  [[nodiscard]] bool have_same_keras() const;

  const Outline first;
  const Outline second;
  std::vector<CallPair> calls;  // In order. Bookkeeping is never paired.
};

}  // namespace tfreplay
