// Limits how deeply a graph's functions may call each other. Deeper calls would overflow our stack,
// and would take TensorFlow very long to instantiate.
#pragma once

#include "graph/tf_messages.h"

namespace tfreplay {

// Each throws Error past kDeepestFunctionCalls. A recursive function counts once.
void CheckDepthOfCalls(int depth);
void CheckDepthOfCalls(const tf::FunctionDefLibrary& library);

}  // namespace tfreplay
