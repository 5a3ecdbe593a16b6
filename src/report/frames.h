// The stream that the Python package reads: frames, each a line of JSON and then the bytes of the
// tensors that it describes. Both ends are released together, so it has no version.
#pragma once

#include "base/file.h"
#include "calls/whole_calls.h"

namespace tfreplay {

struct DebugTensor;

void WriteFrame(const WholeCall& call, OutputFile& out);
void WriteFrame(CallId call, const DebugTensor& tensor, OutputFile& out);

}  // namespace tfreplay
