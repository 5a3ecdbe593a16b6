#include "replay/supply.h"

namespace tfreplay {

std::optional<ipc::Supply> TakeSupply(RunningCall& call) {
  if (!call.takes_supply()) return std::nullopt;
  const Supplied& supplied = call.session->supplied();
  for (const Stream stream : {Stream::kIterator, Stream::kRandomCounter}) {
    const CauseId left_out = call.session->left_out();
    const CauseId cause = left_out != CauseId::kNone ? left_out : call.plan.Distrusts(stream);
    if (cause != CauseId::kNone) call.plan.Substitute(stream, cause);
  }
  ipc::Supply supply{
      .gives_draws = supplied.draws,
      .gives_seeded_draws = supplied.draws && call.plan.Substitutes(Stream::kRandomCounter),
      .gives_iterators = call.plan.Substitutes(Stream::kIterator),
      .gives_queues = supplied.queues,
      .is_unfinished = !call.recorded};
  std::erase_if(call.values, [&](const OutsideValue& value) { return !supply.Gives(value); });
  supply.values = call.values;
  for (OutsideValue& value : call.values) value.outputs.clear();
  return supply;
}

}  // namespace tfreplay
