// Adds to an explanation what its user knows the ops by: their layers, and the lines that made
// them. For a training step it also finds the loss. The lines and the loss each cost a pass over
// the source.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// `source` is the user's own, since a call that has been cut out lacks some of its places.
void AddUserTerms(Recording& source, Explanation& explanation);

}  // namespace tfreplay
