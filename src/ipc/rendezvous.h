// A recorded process gets its ring, the shared memory that carries its events, through a
// rendezvous. It connects to an abstract Unix socket, shows a secret, receives a descriptor and
// hangs up. It keeps no descriptor, so the program may close or reuse any, and nothing is left on
// disk.
//
// A process in another network namespace cannot connect. It makes a ring itself, under OfferName,
// and the collector finds that through /proc.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "base/descriptor.h"

namespace tfreplay::ipc {

// The recorder's end. The constructor throws Error if it cannot open the socket.
class Listener {
 public:
  struct Caller {
    Descriptor socket;
    pid_t pid;
  };

  Listener();

  // The value for kCollectorVariable.
  [[nodiscard]] std::string address() const { return name_ + ":" + secret_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  // Returns the next waiting caller that knows the secret, or nothing if none is waiting. A silent
  // caller can delay it for two seconds.
  std::optional<Caller> Accept();

 private:
  std::string name_;
  std::string secret_;
  Descriptor socket_;
};

void HandOver(const Listener::Caller& caller, int descriptor);

// Empty if the collector cannot be reached. Throws Error if it does not answer in time.
Descriptor RequestRing(const std::string& address);
// For an empty address, any collector may take the offer.
std::string OfferName(const std::string& address);
// Returns false only if the connection is refused, which means that the recorder has gone.
bool IsListening(const std::string& address);

}  // namespace tfreplay::ipc
