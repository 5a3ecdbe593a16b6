// Lists the sources of chance in a program. A recording pins what each of them gave, so its replays
// agree although the program's own runs do not.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// In the order of their first effects. One whose values were all overwritten unused is left out.
std::vector<Chance> FindChances(Recording& source, const CallRange& calls);

}  // namespace tfreplay
