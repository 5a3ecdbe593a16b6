// Our end of one worker's taps. It is served on a thread of its own.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <thread>

#include "base/descriptor.h"
#include "ipc/tap_messages.h"

namespace tfreplay {

class TapSocket {
 public:
  using Take = std::function<std::optional<ipc::TapAnswer>(ipc::TapMessage&)>;
  // Comes once, after the last message, with what `take` threw or null.
  using End = std::function<void(const std::exception_ptr&)>;

  TapSocket(Take take, End end);
  TapSocket(const TapSocket&) = delete;
  TapSocket& operator=(const TapSocket&) = delete;
  // What has arrived is still read.
  ~TapSocket();

  // For the worker that is about to start. Once it has, Started lets its death be noticed.
  [[nodiscard]] int worker_end() const { return worker_end_.get(); }
  void Started() { worker_end_ = Descriptor(); }

 private:
  [[nodiscard]] std::exception_ptr Serve(const Take& take) const;

  Descriptor socket_;
  Descriptor worker_end_;
  std::thread thread_;
};

}  // namespace tfreplay
