// Says how a converted model was matched with a source, and what that left unchecked.
#pragma once

#include "converted/conversion.h"
#include "converted/converted_result.h"
#include "replay/findings.h"

namespace tfreplay {

// Leaves out `fixed_batch` and `fidelities`, which only running the calls can tell.
ConvertedSummary SummaryOf(Conversion& conversion);

// Adds the findings about whole forms and about the source, and the notes.
void ReportWhatIsLeftOut(Conversion& conversion, Findings& findings, ReplayResult& result);

}  // namespace tfreplay
