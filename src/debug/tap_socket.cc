#include "debug/tap_socket.h"

#include <sys/socket.h>

#include "ipc/socket_stream.h"

namespace tfreplay {

TapSocket::TapSocket(Take take, End end) {
  std::tie(socket_, worker_end_) = MakeSocketPair();
  thread_ = std::thread([this, take = std::move(take), end = std::move(end)] {
    const std::exception_ptr failure = Serve(take);
    shutdown(socket_.get(), SHUT_RDWR);
    end(failure);
  });
}

TapSocket::~TapSocket() {
  shutdown(socket_.get(), SHUT_RDWR);
  thread_.join();
}

std::exception_ptr TapSocket::Serve(const Take& take) const {
  ipc::SocketReader reader(socket_.get());
  ipc::SocketWriter writer(socket_.get());
  try {
    while (auto message = reader.Receive<ipc::TapMessage>()) {
      if (const auto answer = take(*message)) writer.Send(*answer);
    }
  } catch (const std::exception&) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace tfreplay
