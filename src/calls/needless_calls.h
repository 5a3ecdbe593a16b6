// Finds the calls before a range that leave nothing behind, so that a replay of the range need
// neither read their tensors nor run them.
#pragma once

#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

class NeedlessCalls {
 public:
  NeedlessCalls() = default;
  // Reads the source as far as call `first_wanted`, without the values of its tensors.
  NeedlessCalls(Recording& source, uint64_t first_wanted);

  [[nodiscard]] bool Contains(CallId id) const;
  // Whether the event is the beginning or the end of such a call, or a value that one took.
  [[nodiscard]] bool Covers(const Event& event) const;

 private:
  std::vector<CallRange> runs_;  // In order, and apart.
};

}  // namespace tfreplay
