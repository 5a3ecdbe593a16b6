// Writes the stream of frames that the Python package reads. A frame is a line of JSON, followed by
// the bytes of the tensors that it describes. Both ends are released together, so the stream has no
// version.
#pragma once

#include <functional>
#include <string_view>
#include "calls/whole_calls.h"

namespace tfreplay {

struct DebugTensor;

using FrameSink = std::function<void(std::string_view)>;

void WriteFrame(const WholeCall& call, const FrameSink& out);
void WriteFrame(CallId call, const DebugTensor& tensor, const FrameSink& out);

}  // namespace tfreplay
