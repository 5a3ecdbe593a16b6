// Numbers the steps of a training run. A step is a call that updates at least as many variables as
// any call before it, which leaves out the validation calls that update only metrics.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tfreplay/call.h"

namespace tfreplay {

class StepCounter {
 public:
  // Takes each call's count from UpdatedVariables. Returns its step, from 1, or 0 if it is none.
  uint64_t Note(CallKind kind, size_t updated_variables) {
    // A stretch of eager code may hold any part of a step, or several steps.
    if (kind == CallKind::kEagerOps || updated_variables == 0 || updated_variables < most_updated_)
      return 0;
    if (updated_variables > most_updated_) steps_ = 0;
    most_updated_ = updated_variables;
    ++steps_;
    return latest();
  }
  [[nodiscard]] uint64_t latest() const { return has_lost_count_ ? 0 : steps_; }
  // For when earlier calls are not seen.
  void LoseCount() { has_lost_count_ = true; }

 private:
  size_t most_updated_ = 0;
  uint64_t steps_ = 0;
  bool has_lost_count_ = false;
};

}  // namespace tfreplay
