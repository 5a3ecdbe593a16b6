// How a client has a fork server make workers. A fork server is `tfreplay-worker --fork-server`,
// which loads TensorFlow once and runs no call.
//
// On its kWorkerSocket the server reads a Start, of which only the libraries count, and answers
// `true` if it can fork. From then on each message is one descriptor: the socket of a new keeper,
// which is a fork of the server that starts one worker and reports how it ended.
//
//   client                                  keeper
//   the worker's descriptors          ->
//                                     <-    the worker's pid_t
//   the end of the stream, to kill it ->
//                                     <-    its ExitStatus, as soon as it has ended
//
// The keeper reaps the worker only after the end of the stream, so until then the pid is safe to
// signal. Nothing here is buffered, since a read that ran ahead would lose a descriptor.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>

#include "ipc/worker_messages.h"

namespace tfreplay::ipc {

constexpr const char* kForkServerFlag = "--fork-server";

// The numbers that the descriptors get in the worker, in the order in which they are sent. The
// client sends /dev/null for those that the worker is not to have.
constexpr std::array kForkedDescriptors = {1,          2,        kWorkerSocket, kScratchLease,
                                           kTapSocket, kBulkLane};

// For a trivially copyable value. A peer that is gone shows in the next receive.
template <typename Plain>
void SendPlain(int socket, const Plain& value) {
  TEMP_FAILURE_RETRY(send(socket, &value, sizeof(value), MSG_NOSIGNAL));
}

// Blocks. Nothing if the peer is gone.
template <typename Plain>
std::optional<Plain> ReceivePlain(int socket) {
  Plain value{};
  const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, &value, sizeof(value), MSG_WAITALL));
  return got == sizeof(value) ? std::optional(value) : std::nullopt;
}

}  // namespace tfreplay::ipc
