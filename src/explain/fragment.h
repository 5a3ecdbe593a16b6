// A region as a graph of its own, with the values that it took as feeds.
#pragma once

#include "explain/evidence.h"

namespace tfreplay {

struct Fragment {
  tf::GraphDef graph;
  Request run;  // It fetches the result, or only runs the op if that has no value to show.
};

// The region must be able to run alone. It is fed the values of `side`, where that shows them.
Fragment BuildFragment(Evidence& evidence, const Region& region, Side side = Side::kBase);

// With float64 for every narrower float. Nothing if that would change nothing, or its meaning.
std::optional<Fragment> Widened(Fragment fragment);

}  // namespace tfreplay
