// Says how ops pass on and replace state. The hook decides by these what to snapshot, and a replay
// what a snapshot must show, so the two agree.
#pragma once

#include <string_view>

namespace tfreplay {

// Whether the op only passes on an input, as Identity, Switch and Enter do.
bool OnlyForwards(std::string_view op);
// Whether the op assigns its input 1 to a variable, whatever the old value was.
bool ReplacesValue(std::string_view op);

// If a Session's graph has no node that reads a variable or exports a table, the recorder and the
// replay each add one. Its name is that of the variable or table, followed by this.
constexpr std::string_view kAddedReaderSuffix = "/tfreplay_read";

// The op that reads all of the state that `holder` makes: a resource variable, or a table.
std::string_view ReaderOpFor(std::string_view holder);

}  // namespace tfreplay
