// Finds where a converted model in full precision parts from TensorFlow.
//
// A value that TensorFlow lacks proves nothing, as converters split and fuse ops. Two values belong
// together only if the model, given TensorFlow's in place of its own, goes on to compute later ones
// of TensorFlow's. The earliest such pair that differs is the rift.
#pragma once

#include "converted/shared_values.h"

namespace tfreplay {

struct Rift {
  int value = 0;  // The converted model's.
  Counterpart counterpart;
  Tensor replacement;  // TensorFlow's, as the model would hold it.
  LoneRegion in_model;
  LoneRegion in_reference;
  int left_out = -1;  // One of TensorFlow's values that the model should have used, and lacks.
  // Run alone on TensorFlow's own inputs it agrees, so it only enlarges their rounding errors.
  bool only_amplifies = false;
  double error = INFINITY;  // As LargestError gives it.

  // Only a narrow rift gets a culprit. In a wider one, an innocent op could be named.
  [[nodiscard]] bool is_narrow() const {
    constexpr int kMostOps = 3;
    return std::min(in_model.work, in_reference.work) <= kMostOps;
  }
};

// Says whether the fault still shows in this value of one of the model's results.
using ShowsFault = std::function<bool(size_t result, const Tensor&)>;

struct RiftSubject {
  TappedModel& model;
  ReferenceRun& reference;
  Likeness& likeness;
  std::vector<Counterpart> results;  // For each of the model's.
  ShowsFault shows_fault;

  [[nodiscard]] bool IsFaulty(size_t result) const;
  [[nodiscard]] bool IsAnyFaulty() const;
};

// Some result must be faulty. At worst the rift is that whole result.
Rift FindRift(const RiftSubject& subject);

}  // namespace tfreplay
