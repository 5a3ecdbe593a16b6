#include "replay/supply.h"

#include <algorithm>
#include <set>

#include "core/op_names.h"
#include "tensor/compare.h"

namespace tfreplay {
namespace {

// A reduction or a loop runs on its real dataset if it can, which checks all of the elements. It
// cannot if they come in no fixed order, or take their random numbers in none.
bool ElementsMayVary(const RunningCall& call) {
  return call.process->recorded.captures.dataset_functions &&
         call.plan.Distrusts(Stream::kIterator) != FindingId::kNone &&
         call.plan.OfCall()[Doubt::kRace] != FindingId::kNone;
}

bool IsReduction(const RunningCall::Value& entry) {
  return entry.value.kind == OutsideKind::kReduction;
}

// Skipping a reduction must lose no write, and its result must be plain tensors.
bool CanSkipReductions(const RunningCall& call) {
  return !call.plan.reaches_variables() &&
         std::ranges::none_of(call.values, [](const RunningCall::Value& entry) {
           return IsReduction(entry) &&
                  std::ranges::any_of(entry.value.outputs, IsHandle, &Tensor::dtype);
         });
}

Supply ChooseSupply(RunningCall& call) {
  if (call.dataset_function != nullptr) {
    return {.gives_draws = true,
            .gives_seeded_draws = true,
            .gives_iterators = true,
            .gives_queues = true,
            .is_invocation = true};
  }
  const bool elements_may_vary = ElementsMayVary(call);
  const bool gives_reductions = elements_may_vary && CanSkipReductions(call);
  // No iterator stands between a reduction and its dataset, so the doubts about that remain.
  if (!gives_reductions && std::ranges::any_of(call.values, IsReduction))
    call.doubts.Add(Doubt::kPipeline, call.plan.Distrusts(Stream::kIterator));
  const Supplied& supplied = call.session->supplied();
  for (const Stream stream : {Stream::kIterator, Stream::kRandomCounter}) {
    const FindingId left_out = call.session->left_out();
    const FindingId finding = left_out != FindingId::kNone ? left_out : call.plan.Distrusts(stream);
    if (finding != FindingId::kNone) call.plan.Substitute(stream, finding);
  }
  return {.gives_draws = supplied.draws,
          .gives_seeded_draws = supplied.draws && call.plan.Substitutes(Stream::kRandomCounter),
          .gives_iterators = call.plan.Substitutes(Stream::kIterator),
          .gives_queues = supplied.queues,
          .is_unfinished = !call.recorded,
          .gives_reductions = gives_reductions,
          .gives_loop_turns = elements_may_vary && !gives_reductions,
          .gives_collectives = call.session->gives_collectives()};
}

// A pipeline that fetches from another device has an iterator of its own there, which runs ahead
// of the call's, and under the same name. It does not run where the call's elements stand in.
void DropInnerIterators(RunningCall& call) {
  const auto is_element = [](const RunningCall::Value& entry) {
    return entry.value.kind == OutsideKind::kIterator;
  };
  const auto is_own = [&](const RunningCall::Value& entry) {
    return is_element(entry) && entry.is_own;
  };
  if (std::ranges::none_of(call.values, is_own)) return;
  std::erase_if(call.values, [&](const RunningCall::Value& entry) {
    return is_element(entry) && !entry.is_own;
  });
  // An eager op runs one kernel, which ends after those that it has waited for.
  auto earlier = DrivesPipeline(call.maker.op) ? std::ranges::count_if(call.values, is_own) - 1 : 0;
  std::erase_if(call.values,
                [&](const RunningCall::Value& entry) { return is_own(entry) && earlier-- > 0; });
}

// An output that is bit for bit a value that stands in is taken to be that value. If it was
// computed after all, it is still judged, and only goes uncounted.
std::vector<bool> FindEchoes(const RunningCall& call) {
  std::vector<bool> echoes;
  if (!call.recorded) return echoes;
  for (const Tensor& output : call.recorded->response.outputs) {
    echoes.push_back(std::ranges::any_of(call.values, [&](const RunningCall::Value& entry) {
      return std::ranges::any_of(entry.value.outputs,
                                 [&](const Tensor& given) { return AreBitForBit(given, output); });
    }));
  }
  return echoes;
}

}  // namespace

std::optional<Supply> TakeSupply(RunningCall& call) {
  if (!call.takes_supply()) return std::nullopt;
  Supply supply = ChooseSupply(call);
  std::erase_if(call.values,
                [&](const RunningCall::Value& entry) { return !supply.Gives(entry.value); });
  if (call.kind == CallKind::kExecute) DropInnerIterators(call);
  call.echoes = FindEchoes(call);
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
    if (!taken.contains(index++) && is_own && value.direct && FirstHandedOutInput(value.op) &&
        !FeedsDataset(value.op))
      return &value;
  }
  return nullptr;
}

}  // namespace tfreplay
