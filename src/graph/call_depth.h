// Functions that call each other very deeply would exhaust our stack, and TensorFlow's patience.
#pragma once

#include "proto/graph.pb.h"

namespace tfreplay {

// Each throws Error past the limit. Recursion counts once.
void CheckDepthOfCalls(int depth);
void CheckDepthOfCalls(const tf::FunctionDefLibrary& library);

}  // namespace tfreplay
