#include "pairing/run_inputs.h"

namespace tfreplay {

std::vector<Tensor> RunInputs::Of(const Sketch& call) {
  while (const auto next = reader_.Next()) {
    if (!RunsGraph(next->begin.request.kind)) continue;
    const std::vector<OutsideValue> taken = taken_.TakeFor(next->begin.id);
    if (next->begin.id == call.id) return InputsOf(next->begin.request, taken, *call.flow);
  }
  return {};
}

}  // namespace tfreplay
