#include "replay/supply.h"

#include <algorithm>
#include <set>

#include "core/op_names.h"

namespace tfreplay {

std::optional<Supply> TakeSupply(RunningCall& call) {
  if (!call.takes_supply()) return std::nullopt;
  const Supplied& supplied = call.session->supplied();
  for (const Stream stream : {Stream::kIterator, Stream::kRandomCounter}) {
    const FindingId left_out = call.session->left_out();
    const FindingId finding = left_out != FindingId::kNone ? left_out : call.plan.Distrusts(stream);
    if (finding != FindingId::kNone) call.plan.Substitute(stream, finding);
  }
  Supply supply{
      .gives_draws = supplied.draws,
      .gives_seeded_draws = supplied.draws && call.plan.Substitutes(Stream::kRandomCounter),
      .gives_iterators = call.plan.Substitutes(Stream::kIterator),
      .gives_queues = supplied.queues,
      .is_unfinished = !call.recorded};
  std::erase_if(call.values,
                [&](const RunningCall::Value& entry) { return !supply.Gives(entry.value); });
  for (auto& [value, is_own, base_inputs] : call.values) {
    // An op that was cancelled because another had failed may run first in the replay. It gets the
    // call's own error, so that the call fails as it did.
    const Status& call_status = call.recorded ? call.recorded->response.status : value.status;
    const auto has_calls_error = [&](const RunningCall::Value& other) {
      return other.value.status.code == call_status.code;
    };
    if (value.status.code == Code::kCancelled && !call_status.ok() &&
        std::ranges::any_of(call.values, has_calls_error))
      value.status = call_status;
    supply.values.push_back(value);
    value.outputs.clear();
  }
  return supply;
}

const OutsideValue* SkippedValue(const RunningCall& call, const SupplyUse& use) {
  // A dataset that the replay does not run leaves the values of its functions unused.
  if (call.plan.Substitutes(Stream::kIterator) && call.plan.effects().builds_pipeline)
    return nullptr;
  std::set<uint64_t> taken;
  for (const SupplyUse::Taken& one : use.taken) taken.insert(one.value);
  for (uint64_t index = 0; const auto& [value, is_own, base_inputs] : call.values) {
    if (!taken.contains(index++) && is_own && value.direct && FirstHandedOutInput(value.op))
      return &value;
  }
  return nullptr;
}

}  // namespace tfreplay
