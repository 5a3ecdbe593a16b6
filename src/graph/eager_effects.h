// Finds the Effects of one eager op or function call. Each output and each write is assumed to
// depend on every input.
#pragma once

#include <span>

#include "graph/effects.h"

namespace tfreplay {

// `inputs` has the state that each input stands for, or null for a plain tensor.
Effects FindEagerEffects(RoleFinder& finder, const tf::NodeDef& op, std::span<const Tensor> feeds,
                         std::span<const Influence* const> inputs);

}  // namespace tfreplay
