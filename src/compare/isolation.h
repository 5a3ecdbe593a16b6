// Makes one call of a source into an experiment that can be run again and again.
#pragma once

#include "compare/trial.h"

namespace tfreplay {

enum class EarlierCalls {
  kFew,  // Only those that neither the variables nor recorded values stand in for.
  kAll,
};

// Writes `file`, in which the call's variables are restored just before it.
Experiment IsolateCall(Recording& source, const CallInState& call, EarlierCalls earlier,
                       const fs::path& file);

}  // namespace tfreplay
