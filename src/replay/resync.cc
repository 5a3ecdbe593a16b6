#include "replay/resync.h"

#include "replay/appeals.h"

namespace tfreplay {

void Resync::Add(const RunningCall& call, size_t output) {
  std::optional<Variable> variable = VariableInSnapshot(call, output);
  if (!variable) return;
  call_ = {.kind = call.kind,
           .session_id = call.session_id,
           .process = call.process,
           .session = call.session};
  states_.push_back(call.plan.StateOf(variable->influence));
  recorded_.push_back(std::move(*variable));
}

void Resync::Apply() {
  // A Session that takes no new nodes goes on with its own values.
  if (!recorded_.empty() && variables_.Write(call_, recorded_).ok()) {
    for (size_t i = 0; State * state : states_) {
      state->ForgetDoubts();
      state->seen_inexact = true;  // Its next updates will be too.
      Appeals::NoteSame(*state, recorded_[i++].value);
    }
  }
  call_ = {};
  recorded_.clear();
  states_.clear();
}

}  // namespace tfreplay
