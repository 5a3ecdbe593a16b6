// For the commands that show single ops, which a jit_compile function hides.
#pragma once

#include "tfreplay/recording.h"
#include "tfreplay/setup.h"

namespace tfreplay::cli {

// Points to `xla=off` if the source has such a function, and the setup compiles it.
void HintAtCompiledFunctions(Recording& source, const Setup& setup);

}  // namespace tfreplay::cli
