#pragma once

#include "tfreplay/session_factory.h"

namespace tfreplay {

// Fills in what is not set, from the environment and then from the file. Throws Error.
SessionSettings CompleteSettings(SessionSettings settings);

}  // namespace tfreplay
