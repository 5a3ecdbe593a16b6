// Turns one call of a source into an experiment (trial.h) that can be run many times.
#pragma once

#include "compare/trial.h"

namespace tfreplay {

enum class EarlierCalls {
  kFew,  // Only those whose effects restored variables and recorded values cannot replace.
  kAll,
};

// Writes `file`, in which the call's variables are restored just before it. If `through` is a later
// call, the experiment goes on up to that one, which is its second.
Experiment IsolateCall(Recording& source, const CallInState& call, EarlierCalls earlier,
                       const fs::path& file, CallId through = CallId::kNone);

// Writes `file`, a recording whose one Run is a plain call of the dataset's function. Returns false
// if the invocation cannot be run.
bool IsolateInvocation(Recording& source, const DatasetInvocation& invocation,
                       const fs::path& file);

}  // namespace tfreplay
