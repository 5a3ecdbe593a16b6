#include "replay/outcome.h"

#include <fmt/core.h>

#include "calls/whole_calls.h"
#include "replay/excuses.h"
#include "replay/same_error.h"
#include "tensor/summary_numbers.h"

namespace tfreplay {
namespace {

using ValueKind = NamedValue::Kind;

bool IsHandleOutput(const RunningCall& call, size_t index, const Tensor& output) {
  const OutputRole role = call.plan.RoleOf(index);
  return IsHandle(output.dtype()) || role == OutputRole::kHandle || role == OutputRole::kWorkspace;
}

void AddOutputs(const RunningCall& call, Outcome& outcome) {
  for (size_t i = 0; i < outcome.response.outputs.size(); ++i) {
    const Tensor& output = outcome.response.outputs[i];
    if (IsHandleOutput(call, i, output)) continue;
    const auto numbers =
        call.plan.RoleOf(i) == OutputRole::kSummary ? NumbersIn(output) : std::nullopt;
    outcome.values.push_back({ValueKind::kOutput, NameAt(call.signature->fetches, i),
                              numbers ? numbers->values : output, "", static_cast<int>(i)});
  }
}

void AddHandedOut(const RunningCall& call, const SupplyUse& use, Outcome& outcome) {
  std::map<uint64_t, const std::vector<Tensor>*> taken;
  for (const auto& [index, inputs] : use.taken) taken[index] = &inputs;
  std::map<std::string, int> runs;
  for (uint64_t index = 0; const auto& [value, is_own, base_inputs] : call.values) {
    const int occurrence = runs[value.node]++;
    const auto found = taken.find(index++);
    if (found == taken.end()) continue;
    for (int i = 0; const Tensor& input : found->second->empty() ? value.inputs : *found->second) {
      if (!IsHandle(input.dtype()))
        outcome.values.push_back(
            {ValueKind::kHandedOut, NameOfInput(value, i), input, value.node, i, occurrence});
      ++i;
    }
  }
}

}  // namespace

std::string NameOfInput(const OutsideValue& value, size_t input) {
  return fmt::format("input {} of {}", input, value.node);
}

const NamedValue* Outcome::Find(const NamedValue& like, size_t hint) const {
  if (hint < values.size() && values[hint].IsSameAs(like)) return &values[hint];
  const auto found =
      std::ranges::find_if(values, [&](const NamedValue& value) { return value.IsSameAs(like); });
  return found != values.end() ? &*found : nullptr;
}

std::string Outcome::Ending() const {
  if (!unanswered) return StatusText(response.status);
  if (unanswered->verdict == Verdict::kCrashed) return "crashed";
  return unanswered->verdict == Verdict::kTimedOut ? "did not finish in time" : "could not run";
}

Outcome OutcomeOf(const RunningCall& call, const RuntimeReply& reply, Variables& variables) {
  Outcome outcome{.guessed = reply.supply_use.guessed,
                  .response = reply.response,
                  .written = variables.ReadWritten(call),
                  .float64 = reply.float64};
  if (!outcome.written.empty()) outcome.doubt = variables.ObstacleTo(call);
  AddHandedOut(call, reply.supply_use, outcome);
  AddOutputs(call, outcome);
  for (const Variable& variable : outcome.written) {
    if (variable.value.has_value())
      outcome.values.push_back(
          {ValueKind::kVariable, variable.label(), variable.value, variable.state.name});
  }
  return outcome;
}

Outcome Unanswered(const Finding* why) {
  return {why != nullptr ? *why : MakeFinding(FindingCode::kCallNotRun, "the call was not run")};
}

bool EndDifferently(const Outcome& a, const Outcome& b) {
  if (a.unanswered && b.unanswered) return a.unanswered->verdict != b.unanswered->verdict;
  return a.unanswered || b.unanswered || !AreSameError(a.response, b.response);
}

void HoldAgainst(const Outcome& base, RunningCall& call) {
  CallEnd end = call.recorded.value_or(CallEnd{call.ticket, call.begin_ns});
  const std::vector<Tensor> recorded = std::exchange(end.response.outputs, base.response.outputs);
  end.response.status = base.response.status;
  end.response.rival_errors = base.response.rival_errors;
  end.response.kernel_order = base.response.kernel_order;
  end.response.known = Known::kEverything;
  // Later calls feed the recorded handles, so those are what must be mapped.
  for (size_t i = 0; i < std::min(recorded.size(), end.response.outputs.size()); ++i) {
    if (IsHandleOutput(call, i, recorded[i])) end.response.outputs[i] = recorded[i];
  }
  call.recorded = std::move(end);
  call.base_guessed = base.guessed;

  std::map<std::string, std::vector<RunningCall::Value*>> runs;
  for (RunningCall::Value& run : call.values) runs[run.value.node].push_back(&run);
  for (const NamedValue& value : base.values) {
    if (value.kind != ValueKind::kHandedOut || std::ssize(runs[value.owner]) <= value.occurrence)
      continue;
    RunningCall::Value& run = *runs[value.owner][value.occurrence];
    std::vector<Tensor>& inputs = run.base_inputs;
    if (inputs.empty()) inputs = run.value.inputs;
    if (value.index < std::ssize(inputs)) inputs[value.index] = value.value;
  }
}

}  // namespace tfreplay
