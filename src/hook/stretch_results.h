// Decides which tensors of eager code are results, and sends those. A result is a tensor that
// leaves its stretch: the program reads it, or passes it to another call, or never uses it at all.
// A tensor that only goes from op to op is never stored.
//
// When a stretch ends, the program may still hold tensors that its ops have used, such as the last
// step's gradients. Most of those are dropped soon after, and a few are needed again. So the
// stretch stays unsettled until each has gone one way or the other, and the collector waits for
// that.
#pragma once

#include <map>

#include "hook/eager_tensors.h"
#include "hook/stretch_ends.h"

namespace tfreplay::hook {

// Not thread-safe.
class StretchResults {
 public:
  // Both must outlive this object. `ends` is about the open stretch.
  StretchResults(EagerTensors& tensors, StretchEnds& ends) : tensors_(tensors), ends_(ends) {}

  void Open(uint64_t stretch);
  void NoteGradientOp() { is_differentiating_ = true; }
  void NoteWrite() { is_differentiating_ = false; }
  void NoteMade(EagerTensor& tensor, std::string_view op);
  void NoteUse(EagerTensor& tensor);
  // The tensor leaves its stretch.
  void Record(EagerTensor& tensor);
  // Its stretch owes it no longer.
  void Discharge(EagerTensor& tensor);
  // The program has dropped its last reference.
  void NoteDropped(EagerTensor& tensor);

  // Call it after the stretch's end has been sent.
  void Close();
  enum class Which { kOverdue, kAll };
  // Records all that unsettled stretches still owe. A stretch is overdue once waiting for it would
  // cost the collector more than its results cost the file.
  void Settle(Which which);

 private:
  struct Debt {
    uint64_t tensors = 0;
    uint64_t bytes = 0;
    uint64_t sequence = 0;  // This and `sent_bytes` are the process's, at the stretch's end.
    uint64_t sent_bytes = 0;
  };

  bool IsIgnoredResult(const EagerTensor& tensor);

  EagerTensors& tensors_;
  StretchEnds& ends_;
  uint64_t open_ = 0;
  bool is_differentiating_ = false;
  std::map<uint64_t, Debt> debts_;            // By stretch.
  std::map<uint64_t, uint64_t> by_products_;  // How many there have been, by kind.
};

}  // namespace tfreplay::hook
