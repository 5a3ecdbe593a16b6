// Decides where a stretch of eager code ends, when no other call ends it. The best place is between
// two steps of the program's loop: each step is then one call, and no tensor that crosses the
// boundary has to be stored.
#pragma once

#include <cstdint>

#include "hook/eager_tensors.h"

namespace tfreplay::hook {

// Describes one open stretch. Not thread-safe.
class StretchEnds {
 public:
  // What the next op would add.
  struct Next {
    uint64_t outside_bytes = 0;  // Of its inputs that the stretch did not make.
    uint64_t fed_bytes = 0;      // Of those that it would have to send.
    uint64_t new_bytes = 0;      // Of those that no stretch has seen.
    HandleId read_variable = HandleId::kNone;
  };

  void NoteOp(const Next& op);
  void NoteWrite(HandleId variable);
  void NoteResult(const Tensor& value);

  // A tensor is alive from the op that makes it until it is recorded or dropped.
  void NoteMade(const EagerTensor& tensor);
  void NoteFirstUse(const EagerTensor& tensor);
  void NoteGone(const EagerTensor& tensor);

  [[nodiscard]] bool EndsBefore(const Next& op) const;

 private:
  [[nodiscard]] bool IsBetweenSteps() const;

  uint64_t ops_ = 0;
  uint64_t recorded_bytes_ = 0;
  bool has_write_ = false;
  bool has_numbers_ = false;
  HandleId first_read_ = HandleId::kNone;
  bool has_written_first_read_ = false;

  uint64_t alive_ = 0;
  uint64_t most_alive_ = 0;
  uint64_t alive_bytes_ = 0;
  uint64_t unused_bytes_ = 0;
};

}  // namespace tfreplay::hook
