// Counts the calls that `record --sample` has left out of a recording.
#pragma once

#include <string>

#include "base/text.h"
#include "tfreplay/recording.h"

namespace tfreplay {

struct SampleCounts {
  uint64_t unsampled = 0;
  uint64_t dropped = 0;

  void Note(const Event& event) {
    const auto* end = std::get_if<ProcessEnd>(&event);
    if (end == nullptr) return;
    unsampled += end->unsampled_calls;
    dropped += end->dropped_calls;
  }

  // Empty if there are none.
  [[nodiscard]] std::string ToString() const {
    if (unsampled + dropped == 0) return "";
    return Count(unsampled + dropped, "call") + " that changed no state" +
           (dropped > 0 ? ", " + std::to_string(dropped) + " of them as the buffer was full" : "");
  }
};

}  // namespace tfreplay
