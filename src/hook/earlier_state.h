// Brings into a block's recording what the program made before the block. When an op first takes
// such a variable, table, dataset or iterator, the recording gets calls that make its like.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "abi/eager_api.h"

namespace tfreplay::hook {

struct EagerOp;

// One for each adopted context. The lock of the stretches guards it.
class EarlierState {
 public:
  // Gives an id to each handle of `op` that has none, or leaves a gap in the recording.
  void AdoptInputs(EagerOp& op);
  // A kernel that is older than the hook has no taps. This has TensorFlow make another for `op`,
  // unless that would restart a seeded sequence of random numbers.
  void RenewKernel(const EagerOp& op, abi::TfOp* tf_op);

 private:
  HandleId Adopt(const EagerOp& op, const abi::Eager::Handle& handle);
  // From now on, a replay takes elements and seeded random numbers from the recording.
  void NoteUnknownPositions(abi::TfContext* context);

  // The program has references to these that the hook never counted, so they last for the block.
  std::vector<abi::Eager::Handle> held_;
  std::map<std::string, HandleId> resources_;  // By name, which two handles may share.
  bool has_unknown_positions_ = false;
};

// Call it when a tapped kernel starts, and when an op ends. Thread-safe.
void EndRenewal() noexcept;

}  // namespace tfreplay::hook
