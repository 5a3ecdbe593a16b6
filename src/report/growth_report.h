// Renders retracing and memory growth, for `inspect` and `bench`.
#pragma once

#include <string>

#include "calls/growth.h"
#include "report/text_writer.h"

namespace tfreplay {

void WriteGrowth(const Growth& growth, TextWriter& out);

// "shape", "python-value", "new-function" or "graph".
std::string_view ChangeName(Retracing::Change change);
// What changed, and what to do about it.
std::string ReasonFor(const Retracing& retracing);
std::string RemedyFor(const Retracing& retracing);

}  // namespace tfreplay
