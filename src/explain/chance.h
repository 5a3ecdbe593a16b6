// Lists the sources of chance in a program. A recording pins what each of them gave, so its replays
// agree although the program's own runs do not.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// Returns the sources in the order of their first effects. It leaves out a source whose values were
// all overwritten before any result used them.
std::vector<Chance> FindChances(Recording& source, const CallRange& calls);

}  // namespace tfreplay
