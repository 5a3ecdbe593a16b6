// An outside value is what one run of one op took from outside its graph: a py_func's result, a
// dataset's next element, the time, or a random generator's state. It is recorded, so that a replay
// can supply it again. So is what an op passed out of its graph, so that a replay can compare it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tfreplay/status.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// The numbers are stored in recordings.
enum class OutsideKind : int32_t {
  kNone = 0,
  kPython = 1,    // py_func, numpy_function, py_function, a generator.
  kIterator = 2,  // A dataset's next element, or an iterator's saved state.
  kQueue = 3,     // A queue, reader, staging area, barrier or accumulator.
  kReading = 4,   // The clock, or the system's entropy.
  // The state of a random op's generator, without and with a seed of the program's. A replay still
  // runs the op, and starts it from this state.
  kDraws = 5,
  kSeededDraws = 6,
  // What was printed, or written to a summary, a file or a dataset. A replay still runs the op.
  kWritten = 7,
  // Only in a DatasetInvocation: an op that uses a variable, a table, a file or a dataset.
  kInvocation = 8,
  kReduction = 9,  // The result of Dataset.reduce or get_single_element.
  // The element and the state of one turn of a tf.function's `for` loop over a dataset.
  kLoopTurn = 10,
  // What a collective op delivered to one worker of a cluster. `draws` holds the op's NodeDef.
  kCollective = 11,
  kService = 12,  // The id under which the tf.data service has registered a dataset.
};

constexpr bool IsDraws(OutsideKind kind) {
  return kind == OutsideKind::kDraws || kind == OutsideKind::kSeededDraws;
}

struct OutsideValue {
  OutsideKind kind = OutsideKind::kNone;
  std::string node;  // As TensorFlow named it after optimising.
  std::string op;
  std::string token;  // Names a Python function, whatever becomes of its node.
  // Whether the kernel was made for the call's own graph, and not for a dataset's function.
  bool direct = false;
  int64_t iteration = -1;  // Of the loop around it; -1 where TensorFlow does not say.
  Status status;
  std::vector<Tensor> inputs;  // What the op passed out of the graph. A replay compares these.
  std::vector<Tensor> outputs;
  std::string draws;  // The generator's state, for kDraws and kSeededDraws.
  // If set, the op's one output was an Optional, and `outputs` are its contents. An empty Optional
  // has none.
  bool is_optional = false;
  uint64_t frame = 0;  // Tells the runs of an inner loop apart, within one setup.
};

}  // namespace tfreplay
