#include "replay/cluster_target.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include "base/descriptor.h"
#include "base/text.h"
#include "proto/config.pb.h"

namespace tfreplay {
namespace {

constexpr std::string_view kScheme = "grpc://";

// Empty if something listens there. TensorFlow itself would wait for ever.
std::string WhyUnreachable(const std::string& host, const std::string& port) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &first); error != 0)
    return gai_strerror(error);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(first, freeaddrinfo);
  std::string reason;
  for (const addrinfo* address = first; address != nullptr; address = address->ai_next) {
    const Descriptor probe(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 10};
    setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    if (connect(probe.get(), address->ai_addr, address->ai_addrlen) == 0) return "";
    reason = std::strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
  }
  return reason;
}

}  // namespace

void CheckTarget(const ReplayOptions& options) {
  const std::string& target = options.target;
  if (target.empty() && options.target_uses_files)
    throw Error("--target-files needs --target, which names the cluster");
  if (target.empty()) return;
  const size_t colon = target.rfind(':');
  if (!target.starts_with(kScheme) || colon <= kScheme.size() ||
      ParseNumber<uint16_t>(target.substr(colon + 1)).value_or(0) == 0)
    throw Error("--target " + target + " is no address of a task; write grpc://HOST:PORT");
  for (const auto& [key, value] : options.setup.settings) {
    if (!key.starts_with("grappler"))
      throw Error(fmt::format(
          "--set {} would not reach the cluster; start its tasks with that setting instead", key));
  }
  std::string host = target.substr(kScheme.size(), colon - kScheme.size());
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (const std::string reason = WhyUnreachable(host, target.substr(colon + 1)); !reason.empty())
    throw Error(fmt::format("cannot reach {}: {}; start the cluster's tasks, or check the address",
                            target, reason));
}

void AimAt(const std::string& target, Request& request) {
  tf::ConfigProto isolated;
  isolated.set_isolate_session_state(true);
  request.config += isolated.SerializeAsString();  // Of two values of a field, the later wins.
  request.target = target;
}

}  // namespace tfreplay
