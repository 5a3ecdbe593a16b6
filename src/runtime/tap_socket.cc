#include "runtime/tap_socket.h"

#include <sys/socket.h>

#include "ipc/socket_stream.h"
#include "ipc/tap_messages.h"

namespace tfreplay {

TapSocket::TapSocket(Descriptor socket, TapListener& listener) : socket_(std::move(socket)) {
  thread_ = std::thread([this, &listener] {
    const std::exception_ptr failure = Serve(listener);
    shutdown(socket_.get(), SHUT_RDWR);
    listener.OnEnd(failure);
  });
}

TapSocket::~TapSocket() {
  shutdown(socket_.get(), SHUT_RDWR);
  thread_.join();
}

std::exception_ptr TapSocket::Serve(TapListener& listener) const {
  ipc::SocketReader reader(socket_.get());
  ipc::SocketWriter writer(socket_.get());
  try {
    while (auto event = reader.Receive<TapEvent>()) {
      if (const auto answer = listener.OnEvent(*event)) writer.Send(*answer);
    }
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace tfreplay
