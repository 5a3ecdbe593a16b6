// Renders results as JSON. docs/json.md lists the fields; once released, they keep their meaning.
#pragma once

#include <string>
#include <vector>

#include "calls/event_sink.h"
#include "converted/runtime_checkup.h"
#include "record/checkup.h"
#include "report/inspection.h"
#include "report/run_report.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Each gives one object, and a line break.
std::string ToJson(const ReplayResult& result);
std::string ToJson(const Inspection& inspection);
std::string ToJson(const RunReport& report);
std::string ToJson(const std::vector<Checkup>& checkups,
                   const std::vector<RuntimeCheckup>& runtimes);

// Writes one line for each call, with its tensors' values, and one for each loss.
Copied WriteJsonLines(Recording& source, const CallRange& range, OutputFile& file);

}  // namespace tfreplay
