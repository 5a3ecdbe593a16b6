// Hands an open descriptor to another process, over a local socket. Each takes one byte of the
// stream, so the receiver must not read ahead.
#pragma once

#include "base/descriptor.h"

namespace tfreplay::ipc {

// Returns false if the peer is gone.
bool SendDescriptor(int socket, int descriptor);
// Blocks. The result is closed on exec, and is empty if the peer is gone or sent none.
Descriptor ReceiveDescriptor(int socket);

}  // namespace tfreplay::ipc
