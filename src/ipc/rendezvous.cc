#include "ipc/rendezvous.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "ipc/descriptor_passing.h"
#include "tfreplay/status.h"

namespace tfreplay::ipc {
namespace {

constexpr size_t kTokenSize = 24;
constexpr timeval kCallerPatience{10, 0};
constexpr timeval kListenerPatience{2, 0};

std::string RandomToken() {
  std::string token(kTokenSize, '\0');
  if (getentropy(token.data(), token.size()) != 0) ThrowSystemError("cannot get random bytes");
  for (char& c : token) c = static_cast<char>('a' + static_cast<uint8_t>(c) % 26);
  return token;
}

// Calls bind or connect.
bool Attach(decltype(connect) attach, int socket, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = name.copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  return TEMP_FAILURE_RETRY(attach(socket, reinterpret_cast<sockaddr*>(&address), size)) == 0;
}

void SetPatience(int socket, const timeval& patience) {
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
}

std::string NameIn(const std::string& address) { return address.substr(0, address.find(':')); }

}  // namespace

Listener::Listener()
    : name_("tfreplay-" + RandomToken()),
      secret_(RandomToken()),
      socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
  if (!socket_ || !Attach(bind, socket_.get(), name_) || listen(socket_.get(), SOMAXCONN) != 0) {
    ThrowSystemError("cannot open the recorder's socket");
  }
}

std::optional<Listener::Caller> Listener::Accept() {
  while (Descriptor peer{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    SetPatience(peer.get(), kListenerPatience);
    std::string shown(kTokenSize, '\0');
    recv(peer.get(), shown.data(), shown.size(), MSG_WAITALL);
    pid_t claimed = 0;
    if (shown == secret_) recv(peer.get(), &claimed, sizeof(claimed), MSG_WAITALL);
    ucred credentials{};
    socklen_t size = sizeof(credentials);
    if (shown == secret_ &&
        getsockopt(peer.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0) {
      // The kernel's answer holds across pid namespaces, but gVisor's is the asker's own pid.
      return Caller{std::move(peer), credentials.pid != getpid() ? credentials.pid : claimed};
    }
  }
  return std::nullopt;
}

void HandOver(const Listener::Caller& caller, int descriptor) {
  SendDescriptor(caller.socket.get(), descriptor);
}

Descriptor RequestRing(const std::string& address) {
  const Descriptor peer(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SetPatience(peer.get(), kCallerPatience);
  const pid_t pid = getpid();
  const std::string greeting = address.substr(address.find(':') + 1) +
                               std::string(reinterpret_cast<const char*>(&pid), sizeof(pid));
  const bool has_asked = Attach(connect, peer.get(), NameIn(address)) &&
                         send(peer.get(), greeting.data(), greeting.size(), MSG_NOSIGNAL) > 0;
  if (!has_asked) return {};
  Descriptor ring = ReceiveDescriptor(peer.get());
  if (!ring) throw Error("the recorder does not answer");
  return ring;
}

std::string OfferName(const std::string& address) { return "tfreplay-offer-" + NameIn(address); }

bool IsListening(const std::string& address) {
  const Descriptor peer(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return Attach(connect, peer.get(), NameIn(address)) || errno != ECONNREFUSED;
}

}  // namespace tfreplay::ipc
