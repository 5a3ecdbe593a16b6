// Serves TensorFlow's EventListener protocol over gRPC. Each client's stream runs on a thread of
// its own.
#pragma once

#include <memory>
#include <string>
#include "tfdbg/listened_run.h"

namespace tfreplay {

class Listener {
 public:
  // Port 0 takes a free one. `state` must outlive the listener. Throws Error.
  Listener(const std::string& host, int port, ListenerState& state);
  // Breaks off the streams that are still open, and waits for their threads.
  ~Listener();

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
  std::string url_;
};

}  // namespace tfreplay
