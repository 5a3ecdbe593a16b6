#pragma once

#include <csignal>

#include "base/descriptor.h"

namespace tfreplay {

// Tells a signal that was sent to our whole process group, and so has reached the program already,
// from one that was sent to us alone. Nothing in a signal says which it was, so an idle process in
// the group reports those that it gets. It is no child of ours, and ends when this object does.
class GroupWitness {
 public:
  // `signals` must be blocked, and this process must have one thread.
  explicit GroupWitness(const sigset_t& signals);

  // Waits a moment for the answer.
  bool AlsoGot(int signal);

 private:
  Descriptor socket_;
  sigset_t reported_{};
};

}  // namespace tfreplay
