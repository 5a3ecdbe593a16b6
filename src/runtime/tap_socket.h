// A TapSocket is the client's end of the socket on which a worker reports its kernels' outputs. Its
// own thread hands each event to the listener, and sends the listener's answer back.
#pragma once

#include <thread>

#include "base/descriptor.h"
#include "runtime/launcher.h"

namespace tfreplay {

class TapSocket {
 public:
  // The listener must outlive this.
  TapSocket(Descriptor socket, TapListener& listener);
  TapSocket(const TapSocket&) = delete;
  TapSocket& operator=(const TapSocket&) = delete;
  // Events that have already arrived still reach the listener.
  ~TapSocket();

 private:
  [[nodiscard]] std::exception_ptr Serve(TapListener& listener) const;

  Descriptor socket_;
  std::thread thread_;
};

}  // namespace tfreplay
