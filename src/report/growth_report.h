// Renders retracing and memory growth, for `inspect` and `bench`.
#pragma once

#include "calls/growth.h"
#include "report/json_parts.h"
#include "report/text_writer.h"

namespace tfreplay {

void WriteGrowth(const Growth& growth, TextWriter& out);
// The fields "retracing" and "memory".
Json GrowthJson(const Growth& growth);

}  // namespace tfreplay
