// Reads the inputs of one run's calls from its recording, as InputsOf lists them.
#pragma once

#include "pairing/call_inputs.h"
#include "pairing/outline.h"

namespace tfreplay {

// It reads forwards only, so the calls must be asked for in the outline's order. Not thread-safe.
class RunInputs {
 public:
  // The source must outlive it.
  explicit RunInputs(Recording& source)
      : reader_(source, TensorValues::kRead, [this](const Event& event) { taken_.Note(event); }) {}

  std::vector<Tensor> Of(const Sketch& call);

 private:
  TakenInputs taken_;
  CallReader reader_;
};

}  // namespace tfreplay
