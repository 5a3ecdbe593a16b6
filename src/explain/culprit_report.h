// Describes a located difference in full: the two sides' values, their errors against float64, and
// the small case that shows it.
#pragma once

#include "explain/explanation.h"
#include "explain/locator.h"

namespace tfreplay {

Culprit DescribeDifferenceAt(const Location& location, CallId call, Evidence& evidence,
                             Laboratory& laboratory, const CompareOptions& options);

// The user's ops in the region, in the order in which they ran.
std::vector<NamedOp> OpsIn(const Region& region, Evidence& evidence);

// Counts the culprit as a repeat if its node is in the list, and otherwise adds it to a group.
// Returns whether it is new.
bool AddCulprit(Culprit culprit, std::vector<Culprit>& culprits);

}  // namespace tfreplay
