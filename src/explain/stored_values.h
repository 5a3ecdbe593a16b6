// Finds the values that a tapped call stores for later calls: those that it puts into iterators,
// optionals, lists, queues and tables.
#pragma once

#include "explain/suspect.h"

namespace tfreplay {

// An optimiser may remove the op that made a stored value, so that no tap shows it. This computes
// such values on both sides, and gives them to the evidence.
void ObserveStoredValues(Evidence& evidence, Laboratory& laboratory);
// Returns the nearest tapped values behind all that the call stored, the earliest first.
std::vector<ValueId> StoredValues(Evidence& evidence);

}  // namespace tfreplay
