// Describes a fault in a converted model in TensorFlow's terms.
#pragma once

#include "converted/rift_search.h"

namespace tfreplay {

// `places` are TensorFlow's values, in order, and `nodes` the converted nodes that stand for their
// ops. The culprit is the op of `chief`, or if that is -1, the likeliest of them.
Culprit CulpritAmong(ReferenceRun& reference, const std::vector<int>& places,
                     const ModelGraph& graph, const std::vector<int>& nodes, int chief = -1);

Culprit CulpritOfRift(const Rift& rift, const RiftSubject& subject, CallId call,
                      const ExplainOptions& options);

// One for each variable that the model reads and never sets, and that TensorFlow's graph has.
std::vector<Culprit> UnsetVariables(const ModelGraph& graph, ReferenceRun& reference);

// Adds each culprit's layer and line, and names an op inside a loop that the converted model runs
// as one node after that loop.
void FinishCulprits(Recording& source, Explanation& explanation);

}  // namespace tfreplay
