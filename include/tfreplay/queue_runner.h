// Describes a TensorFlow 1 queue runner as plain data.
#pragma once

#include <string>
#include <vector>
#include "tfreplay/status.h"

namespace tfreplay {

// Keeps a queue filled, as TensorFlow's QueueRunnerDef describes. The names are of nodes.
struct QueueRunner {
  std::string queue;
  std::vector<std::string> enqueue_ops;  // Each is run again and again, on a thread of its own.
  std::string close_op;                  // Run once all of those have ended.
  std::string cancel_op;                 // Run to stop them. It must cancel pending enqueues.
  // The errors that only mean that the input is at its end.
  std::vector<Code> closed_codes = {Code::kOutOfRange};
};

}  // namespace tfreplay
