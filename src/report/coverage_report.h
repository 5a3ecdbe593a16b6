// Renders the ledger of unchecked work, for every report that has a verdict.
#pragma once

#include "report/json_parts.h"
#include "report/text_writer.h"
#include "tfreplay/replay.h"

namespace tfreplay {

Json CoverageJson(const Coverage& coverage);

// Writes a line for each entry. It adds the message and the remedy, unless they are in one of the
// `shown` findings, which the report goes on to write.
void WriteCoverage(const Coverage& coverage, const std::vector<Finding>& shown, TextWriter& out);

// Writes the flags with which the unchecked work would pass, if there is any.
void WriteHowToAccept(const Coverage& coverage, TextWriter& out);

}  // namespace tfreplay
