#include "replay/invocation_runner.h"

#include <algorithm>

#include "calls/held_invocations.h"
#include "replay/invocation_calls.h"

namespace tfreplay {
namespace {

uint64_t MemoryOf(const DatasetInvocation& invocation) {
  return sizeof(invocation) + invocation.graph.size() + BytesOfTensors(invocation) +
         invocation.values.size() * sizeof(OutsideValue);
}

}  // namespace

void InvocationRunner::Add(DatasetInvocation invocation, CallId during) {
  ledger_.ExpectFunctions();
  auto& functions = waiting_[invocation.process];
  const auto same = std::find_if(functions.rbegin(), functions.rend(), [&](const auto& all) {
    return all.front().invocation.function == invocation.function;
  });
  waiting_bytes_ += MemoryOf(invocation);
  (same != functions.rend() ? *same : functions.emplace_back())
      .push_back({std::move(invocation), during});
}

bool InvocationRunner::is_full() const {
  constexpr uint64_t kMostWaitingBytes = 32 << 20;
  return waiting_bytes_ > kMostWaitingBytes;
}

void InvocationRunner::Run(ReplayedProcess& process, Moment moment) {
  moment_ = moment;
  auto functions = waiting_.extract(process.recorded.process);
  if (!functions) return;
  scheduler_.Drain();
  for (std::vector<Waiting>& all : functions.mapped()) {
    for (const Waiting& waiting : all) waiting_bytes_ -= MemoryOf(waiting.invocation);
    // Without supplies, no recorded element stands in either.
    if (process.runtime->info().takes_supplies) RunFunction(process, all);
  }
}

void InvocationRunner::RunFunction(ReplayedProcess& process, std::vector<Waiting>& all) {
  Waiting& first = all.front();
  DatasetLedger::Function& function = ledger_.Of(first.invocation);
  auto graph = GraphToInvoke(first.invocation);
  if (!graph) return function.NoteUnchecked("the recording does not hold its graph or its inputs");
  const ProcessId id = process.recorded.process;
  const CallId session =
      Submit(process, first, {.kind = CallKind::kNewSession, .config = configs_[id]},
             {.devices = devices_[id]});
  Submit(process, first,
         {.kind = CallKind::kExtend, .session = session, .graph = std::move(*graph)}, {});
  for (Waiting& waiting : all) {
    if (auto run = RunToInvoke(waiting.invocation)) {
      run->request.session = session;
      Submit(process, waiting, std::move(run->request), std::move(run->expected));
    } else {
      function.NoteUnchecked("one of its inputs cannot be recorded");
    }
  }
  scheduler_.Drain();
  preparer_.Remove(session);
  scheduler_.SendInOrder(process, DeleteSession{session});
}

CallId InvocationRunner::Submit(ReplayedProcess& process, Waiting& waiting, Request request,
                                Response expected) {
  CallBegin begin{CallId{UINT64_MAX - own_calls_++}, process.recorded.process, 0, 0,
                  std::move(request)};
  RunningCall call = preparer_.Prepare(begin, process);
  call.id = waiting.during;
  call.dataset_function = &ledger_.Of(waiting.invocation);
  call.invocation = &waiting.invocation;
  call.is_ahead_of_calls = moment_ == Moment::kMidway;
  // Recorded values replace all that the function takes from outside, but for XLA's random numbers.
  call.doubts = {};
  call.doubts.Add(Doubt::kMissing, call.plan.OfCall()[Doubt::kMissing]);
  call.plan = {};
  if (call.kind == CallKind::kRun) {
    for (const OutsideValue& value : waiting.invocation.values)
      call.AddValue({begin.process, call.id, value});
  }
  call.End({call.ticket, 0, std::move(expected)});
  const RunningCall identity = MakesSession(call.kind) ? call : RunningCall{};
  if (const auto response = scheduler_.Begin(std::move(call), std::move(begin.request)))
    preparer_.NoteReply(identity, *response);
  return begin.id;
}

}  // namespace tfreplay
