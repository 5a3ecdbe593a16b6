#include "replay/call_races.h"

#include <set>

#include "core/kernel_order.h"
#include "replay/racing_fetches.h"

namespace tfreplay {
namespace {

std::vector<std::string> RacingFetchesIn(const RunningCall& call) {
  const bool is_whole = call.kind == CallKind::kRun || call.kind == CallKind::kRunCallable;
  if (!is_whole || !call.session || call.is_ours() || !call.plan.writes_variables()) return {};
  return call.session->RacingFetchesOf(*call.signature, call.plan.effects());
}

void DismissRaces(const std::string& order, CallPlan& plan) {
  const std::vector<std::string_view> names = KernelOrder::StatesIn(order);
  const std::set<std::string_view> states(names.begin(), names.end());
  for (size_t i = 0; const Influence& influence : plan.effects().influences) {
    if (influence.kind == Influence::Kind::kUnordered && states.contains(influence.name))
      plan.Dismiss(i);
    ++i;
  }
}

}  // namespace

bool MayMeetOrder(const RunningCall& call) {
  const Effects& effects = call.plan.effects();
  // To hold back a call that uses a real queue could block the calls around it.
  return call.session && !call.session->ordered_nodes.empty() && call.plan.reaches_variables() &&
         (call.recorded || !effects.may_block || call.session->supplied().queues);
}

void PrepareForRaces(const RunningCall& call, RuntimeCall& command) {
  if (call.session && MakesSession(call.kind)) command.ordered_nodes = call.session->ordered_nodes;
  if (call.recorded && call.plan.writes_variables() && MayMeetOrder(call))
    command.kernel_order = call.recorded->response.kernel_order;
  if (command.kernel_order.empty()) command.racing_fetches = RacingFetchesIn(call);
}

void SettleRaces(RunningCall& call, const ReplayOptions& options, RuntimeReply& reply) {
  if (!call.recorded) return;
  const Response& expected = call.recorded->response;
  if (!expected.kernel_order.empty() && expected.kernel_order == reply.response.kernel_order)
    DismissRaces(expected.kernel_order, call.plan);
  if (!reply.before_call.empty())
    ChooseRacingFetches(*call.signature, RacingFetchesIn(call), expected, options, reply);
}

}  // namespace tfreplay
