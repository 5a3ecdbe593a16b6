// Holds what the hook knows of each eager context that this process has made.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "hook/eager_functions.h"
#include "hook/eager_variables.h"
#include "hook/earlier_state.h"
#include "hook/op_forms.h"

namespace tfreplay::hook {

struct EagerContext {
  explicit EagerContext(abi::TfContext* context)
      : pointer(context), functions(context), variables(context) {}

  abi::TfContext* pointer;
  EagerFunctions functions;
  OpForms forms{functions};
  EagerVariables variables;
  // Set if the context is older than the block that is recorded.
  std::atomic<bool> is_adopted{false};
  EarlierState earlier;
  // Set once any thread has run its ops asynchronously.
  std::atomic<bool> may_be_asynchronous{false};

  // The switches, as last recorded.
  std::atomic<bool> uses_tf32 = true;
  std::atomic<bool> ops_as_functions{false};
  std::atomic<bool> compiles_ops{false};
  std::atomic<bool> is_deterministic{false};
};

// These are thread-safe.
std::shared_ptr<EagerContext> AddContext(abi::TfContext* pointer);
void RemoveContext(abi::TfContext* pointer);
// Returns null for a context whose creation this process did not record, such as its parent's in a
// forked child.
std::shared_ptr<EagerContext> FindContext(abi::TfContext* pointer);
std::vector<std::shared_ptr<EagerContext>> AllContexts();

// Returns the switches that have changed since the last time. Python sets them through functions
// that the hook cannot intercept, so they are polled before each op.
std::map<std::string, bool> TakeChangedSwitches(EagerContext& context);

// In asynchronous mode, TFE_Execute only queues an op, and an error stays with the thread's
// executor until the program clears it. This waits for the queued ops, and returns that error,
// which it leaves in place. It returns nothing in synchronous mode.
std::optional<Status> AwaitQueuedOps(const EagerContext& context);

}  // namespace tfreplay::hook
