#pragma once

#include "tfreplay/recording.h"

namespace tfreplay {

// This machine, with only those CPU features that kernels choose their code by.
Machine ThisMachine();

}  // namespace tfreplay
