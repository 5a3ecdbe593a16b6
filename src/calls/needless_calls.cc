#include "calls/needless_calls.h"

#include <algorithm>
#include <set>

#include "calls/call_reader.h"
#include "core/dtype.h"

namespace tfreplay {
namespace {

bool LeavesNothingBehind(const CallReader::Call& call) {
  const Request& request = call.begin.request;
  const bool runs_whole = request.kind == CallKind::kRun ||
                          request.kind == CallKind::kRunCallable || RunsEagerly(request.kind);
  if (!runs_whole || !call.session || !call.end || request.kept_outputs > 0) return false;
  const Effects& effects = call.effects;
  // A random kernel may keep more than its counter, as a sampler that learns does.
  const auto is_unrepeatable = [](const Influence& influence) {
    return influence.kind > Influence::Kind::kTemporary;
  };
  return effects.writes.empty() && !effects.may_block && !effects.yields_handles &&
         !effects.uses_files && !effects.builds_pipeline && !effects.updates_hidden_state &&
         std::ranges::none_of(effects.influences, is_unrepeatable) &&
         std::ranges::none_of(call.end->response.outputs, IsHandle, &Tensor::dtype);
}

}  // namespace

NeedlessCalls::NeedlessCalls(Recording& source, uint64_t first_wanted) {
  // The first call of a signature does leave something: a finalized Session runs no other, and some
  // kernels of a graph keep what they saw first.
  std::set<std::pair<CallId, const Signature*>> seen;
  CallReader reader(source, TensorValues::kSkip);
  while (const auto call = reader.Next()) {
    const uint64_t id = Number(call->begin.id);
    if (id >= first_wanted) break;
    const bool is_first =
        !call->stretch && seen.emplace(call->begin.request.session, call->signature).second;
    if (call->failed() || is_first || !LeavesNothingBehind(*call)) continue;
    // Calls come as they end, so with threads a run may belong before the last.
    const auto next = std::ranges::upper_bound(runs_, id, {}, &CallRange::first);
    if (next != runs_.begin() && std::prev(next)->last + 1 == id) {
      std::prev(next)->last = id;
    } else {
      runs_.insert(next, {id, id});
    }
  }
}

bool NeedlessCalls::Contains(CallId id) const {
  const auto next = std::ranges::upper_bound(runs_, Number(id), {}, &CallRange::first);
  return next != runs_.begin() && std::prev(next)->Contains(id);
}

bool NeedlessCalls::Covers(const Event& event) const {
  if (const auto* begin = std::get_if<CallBegin>(&event)) return Contains(begin->id);
  if (const auto* end = std::get_if<CallEnd>(&event)) return Contains(end->id);
  const auto* taken = std::get_if<ValueTaken>(&event);
  return taken != nullptr && Contains(taken->call);
}

}  // namespace tfreplay
