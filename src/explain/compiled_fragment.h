// Turns a fragment into one call of a jit_compile function, so that XLA compiles it on a setup that
// compiled the ops it was cut from. `xla=off` un-compiles it as it does any such function.
#pragma once

#include "explain/fragment.h"

namespace tfreplay {

void Compile(Fragment& fragment, const CallGraph& call);

}  // namespace tfreplay
