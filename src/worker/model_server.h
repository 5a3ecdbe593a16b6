// Serves a client that wants ONNX Runtime or LiteRT. Calls run one at a time, in their order.
#pragma once

#include "ipc/socket_stream.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// Throws only if the runtime does not load.
[[noreturn]] void ServeModels(Product product, const ipc::Start& start, ipc::SocketReader& reader,
                              ipc::SocketWriter& writer);

}  // namespace tfreplay::worker
