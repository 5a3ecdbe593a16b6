// Tells how a piece of a graph treats rounding errors: how large they are, and what can blow them
// up.
#pragma once

#include "graph/tf_messages.h"
#include "tensor/resolution.h"

namespace tfreplay {

struct Arithmetic {
  DType half = DType::kInvalid;  // The coarsest type that it casts up from: float16 or bfloat16.
  // It compares floats, as a ReLU's gradient or an ArgMax does. A result then jumps when rounding
  // takes an input across the threshold.
  bool jumps = false;
  bool loops = false;

  void Include(const Arithmetic& other) {
    half = Coarser(half, other.half);
    jumps |= other.jumps;
    loops |= other.loops;
  }
};

// Leaves out the functions that the node calls.
Arithmetic ArithmeticOf(const tf::NodeDef& node);

}  // namespace tfreplay
