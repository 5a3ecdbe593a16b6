// Keeps the sampled invocations of dataset functions while a Trimmer leaves calls out, until it
// comes to a call that it wants. Each function's sample is bounded, and so is the number of
// functions that the program has dropped. Not thread-safe.
#pragma once

#include <list>
#include <vector>

#include "calls/event_sink.h"

namespace tfreplay {

class HeldInvocations {
 public:
  // Copies any tensors that are borrowed.
  void Add(DatasetInvocation invocation);
  void NoteRemoval(const CallBegin& remove_function);
  void Forget(ProcessId process);
  // Holds nothing afterwards.
  void WriteTo(EventSink& sink);

 private:
  struct Function {
    std::vector<DatasetInvocation> invocations;  // Never empty.
    bool is_removed = false;
  };

  std::list<Function> functions_;  // The oldest first.
};

uint64_t BytesOfTensors(const DatasetInvocation& invocation);

}  // namespace tfreplay
