// Pairs the calls of two runs by what they are for, and the weights of each pair of calls.
#pragma once

#include "pairing/call_inputs.h"
#include "pairing/outline.h"

namespace tfreplay {

// The last parts of a variable's name: "kernel", or "dense_1/kernel". Keras 3 puts the model's
// name before them.
std::string EndOfName(const std::string& label, size_t parts);

// Whether one call takes more batches than the other, as with another steps_per_execution.
bool TakeOtherBatches(const Sketch& a, const Sketch& b);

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
  // A stretch beside one of the two has no partner, so it may hold a part of the other's work.
  bool may_be_cut_otherwise = false;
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
  [[nodiscard]] TensorOrder OrderIn(const CallPair& pair) const {
    const bool has_stretch = First(pair).is_stretch || Second(pair).is_stretch;
    return has_stretch && First(pair).flow->arithmetic != Second(pair).flow->arithmetic
               ? TensorOrder::kNone
               : TensorOrder::kFixed;
  }
  [[nodiscard]] bool have_same_keras() const;

  const Outline first;
  const Outline second;
  std::vector<CallPair> calls;  // In order. Bookkeeping is never paired.
};

}  // namespace tfreplay
