// Serves a client that wants TensorFlow. Each call gets a thread of its own, unless it is
// `in_order`.
#pragma once

#include "ipc/socket_stream.h"
#include "worker/engine.h"

namespace tfreplay::worker {

// Ends the process when the client has gone.
[[noreturn]] void ServeCalls(Engine& engine, ipc::SocketReader& reader, ipc::SocketWriter& writer);

}  // namespace tfreplay::worker
