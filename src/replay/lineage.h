// What the first test and the referee need to know of where a piece of state came from.
#pragma once

#include <memory>
#include <vector>

#include "graph/arithmetic.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

struct CallInState;

struct Lineage {
  Arithmetic arithmetic;
  // The calls in a row that have updated it, or what it comes from, since both sides held the same.
  uint64_t steps = 0;
  Tensor start;  // What a variable held on both sides before those, if that is known.
  // The calls that made a variant, in order. Keras returns a step's results in one.
  std::vector<std::shared_ptr<const CallInState>> makers;
};

}  // namespace tfreplay
