// How TapEvents and their answers cross a worker's kTapSocket.
#pragma once

#include "core/tap_events.h"
#include "ipc/wire.h"

namespace tfreplay::ipc {

void Fields(Is<TensorSummary> auto& m, auto& visit) {
  visit(m.min, m.max, m.mean, m.nans, m.positive_infinities, m.negative_infinities, m.zeros,
        m.hash);
}
void Fields(Is<TapBegin> auto& m, auto& visit) { visit(m.call); }
void Fields(Is<TapKernel> auto& m, auto& visit) {
  visit(m.call, m.definition, m.device, m.shows_values, m.outputs);
}
void Fields(Is<TapTensor> auto& m, auto& visit) {
  visit(m.call, m.kernel, m.slot, m.iteration, m.time_ns, m.is_initialised, m.summary, m.value,
        m.waits, m.token);
}
void Fields(Is<TapRun> auto& m, auto& visit) {
  visit(m.stage, m.kernel, m.token, m.frame, m.iteration, m.code);
}
void Fields(Is<TapRefused> auto& /*m*/, auto& /*visit*/) {}
void Fields(Is<TapEnd> auto& m, auto& visit) { visit(m.call, m.kernels); }
void Fields(Is<TapAnswer> auto& m, auto& visit) {
  visit(m.modes, m.dtypes, m.replacement, m.follows_runs, m.may_batch, m.ignores_kernel);
}

}  // namespace tfreplay::ipc
