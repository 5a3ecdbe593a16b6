// Holds what a replay knows about a recorded process and a recorded call while it runs them.
#pragma once

#include <memory>
#include <optional>

#include "core/byte_count.h"
#include "core/environment.h"
#include "replay/dataset_ledger.h"
#include "replay/handle_map.h"
#include "replay/judge.h"
#include "replay/replayed_session.h"
#include "runtime/runtime.h"

namespace tfreplay {

// A recorded process, and the runtime that stands in for it.
struct ReplayedProcess {
  ProcessBegin recorded;
  Environment settings;  // The variables that steer the runtime.
  std::unique_ptr<Runtime> runtime;
  HandleMap handles;
  FindingId gap = FindingId::kNone;    // Set once the recording has lost some of its calls.
  FindingId death = FindingId::kNone;  // Set once its runtime has crashed or hung.
};

// A call from its beginning to its verdict. It keeps no feeds but those that variables keep too.
struct RunningCall {
  // The program's call that gets the verdict. For a snapshot's call, that is an earlier one.
  CallId id = CallId::kNone;
  CallId ticket = CallId::kNone;  // The id under which the runtime runs it.
  CallKind kind = CallKind::kUnknown;
  CallId session_id = CallId::kNone;
  CallId handle = CallId::kNone;
  int64_t begin_ns = 0;
  size_t feed_bytes = 0;
  ReplayedProcess* process = nullptr;
  std::shared_ptr<ReplayedSession> session;  // Null for Reset, and where it is not known.
  const Signature* signature = nullptr;
  CallPlan plan;  // Empty for a call that runs no graph.
  Doubts doubts;  // Of this one call.
  FindingId incompatibility = FindingId::kNone;
  FindingId obstacle = FindingId::kNone;  // Why it cannot run.
  std::optional<CallEnd> recorded;        // Nothing until it has ended.
  struct Value {
    OutsideValue value;
    bool is_own = false;              // It is known to be this call's, and not some other thread's.
    std::vector<Tensor> base_inputs;  // If not empty, these replace the recorded inputs.

    [[nodiscard]] const std::vector<Tensor>& expected_inputs() const {
      return base_inputs.empty() ? value.inputs : base_inputs;
    }
  };
  std::vector<Value> values;
  // For each recorded output, whether it only repeats a recorded value that stands in.
  std::vector<bool> echoes;
  // Set for the calls that replay an invocation of a dataset's function.
  DatasetLedger::Function* dataset_function = nullptr;
  const DatasetInvocation* invocation = nullptr;
  bool is_ahead_of_calls = false;  // Chosen calls may follow it, and rely on it.
  HandleMaker maker;
  std::vector<std::shared_ptr<State>> made;
  std::map<int, Tensor> given;  // The feeds that it assigns to variables.
  // For a call that reads a snapshot to compare: that one's number in the source, from 1.
  uint64_t snapshot = 0;
  HandleId snapshot_handle = HandleId::kNone;

  // A probe sets these, when the call is judged against a base.
  struct UpdatedVariable {
    std::string name;
    size_t influence = 0;
    Tensor base;
    Tensor own;
  };
  std::vector<UpdatedVariable> variables;
  std::shared_ptr<const CallInState> in_state;
  std::optional<SupplyUse::Op> base_guessed;
  std::optional<Finding> lacks_base;  // Why the base has no result to compare with.

  // Whether the replay added this call, for a snapshot or a dataset's function.
  [[nodiscard]] bool is_ours() const { return id != ticket; }
  [[nodiscard]] bool takes_supply() const {
    if (dataset_function != nullptr) return kind == CallKind::kRun;
    return session && session->supplied().values && plan.effects().takes_values;
  }

  // Whether the output came from the recording, and went through the call unchanged.
  [[nodiscard]] bool StoodIn(size_t output) const {
    return (output < echoes.size() && echoes[output]) ||
           (maker.op.starts_with("Optional") && plan.takes_stood_in_optional());
  }

  [[nodiscard]] JudgedCall Judged() const { return {id, kind, session_id, signature, is_ours()}; }

  void AddValue(const ValueTaken& taken) {
    if (!takes_supply()) return;
    const OutsideValue& value = values.emplace_back(Value{taken.value, taken.call == id}).value;
    feed_bytes += ByteCount(value.inputs) + ByteCount(value.outputs);
  }

  void End(CallEnd end) {
    if (session && kind == CallKind::kExecute)
      made = session->AddOutputs(maker, end.response.outputs);
    if (session && !is_ours() && (session->last_writer == CallId::kNone || plan.writes_variables()))
      session->last_writer = id;
    recorded = std::move(end);
  }
};

}  // namespace tfreplay
