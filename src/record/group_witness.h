// Tells whether a signal was sent to our whole process group, as Ctrl-C is, or to us alone. In the
// first case it has reached the program already, and must not be forwarded.
#pragma once

#include <csignal>

#include "base/descriptor.h"

namespace tfreplay {

// Nothing in a signal says which it was, so an idle process in the group reports the signals that
// it gets. That process is no child of ours, and ends when this object is destroyed.
class GroupWitness {
 public:
  // `signals` must be blocked, and this process must have one thread.
  explicit GroupWitness(const sigset_t& signals);

  // Whether the witness got this signal too. It may wait a tenth of a second for the answer.
  bool AlsoGot(int signal);

 private:
  Descriptor socket_;
  sigset_t reported_{};
};

}  // namespace tfreplay
