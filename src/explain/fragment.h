// A fragment is a region (region.h) cut out as a graph of its own, so that it can be run alone. The
// region's inputs become feeds, with the values that they had in the call.
#pragma once

#include "explain/evidence.h"

namespace tfreplay {

struct Fragment {
  tf::GraphDef graph;
  Request run;  // It fetches the result, or only runs the op if that has no value to show.
};

// The region must be able to run alone. It is fed the values of `side`, or the other side's where
// `side` lacks them. The feeds are in the order of the region's inputs.
Fragment BuildFragment(Evidence& evidence, const Region& region, Side side = Side::kBase);
// The same, but never compiled.
Fragment BuildPlainFragment(Evidence& evidence, const Region& region, Side side = Side::kBase);

}  // namespace tfreplay
