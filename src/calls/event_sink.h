// Declares the interface to which a stream of calls is written.
#pragma once

#include <set>
#include <string>

#include "tfreplay/recording.h"

namespace tfreplay {

// What a conversion wrote.
struct Copied {
  uint64_t calls = 0;
  uint64_t other_calls = 0;      // Outside the chosen range.
  std::set<std::string> losses;  // The source's own gaps and damage.
};

// Takes the events of one stream, in order. Both methods throw Error when they cannot write.
class EventSink {
 public:
  virtual ~EventSink() = default;

  // Keeps no reference to the event's tensors, which may be borrowed.
  virtual void Write(const Event& event) = 0;
  // Makes all that was written readable.
  virtual void Flush() = 0;
};

}  // namespace tfreplay
