#include "runtime/cluster_launcher.h"

#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include "base/descriptor.h"
#include "base/text.h"
#include "proto/config.pb.h"
#include "runtime/forwarding_runtime.h"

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

class ClusterRuntime final : public ForwardingRuntime {
 public:
  ClusterRuntime(std::unique_ptr<Runtime> client, ClusterAccess access)
      : ForwardingRuntime(std::move(client)),
        access_(std::move(access)),
        info_(ForwardingRuntime::info()) {
    info_.place = access_.address;
  }

  [[nodiscard]] const RuntimeInfo& info() const override { return info_; }

  [[nodiscard]] std::vector<std::string> notes() const override {
    std::vector<std::string> notes = ForwardingRuntime::notes();
    notes.insert(notes.begin(), "the ops ran on " + access_.address +
                                    "; the version and the machine named here are the client's");
    return notes;
  }

  [[nodiscard]] std::optional<Refusal> Refuses(const Request& request,
                                               FileUse files) const override {
    constexpr FindingCode kCode = FindingCode::kNotRunOnCluster;
    if (RunsEagerly(request.kind))
      return Refusal{kCode, "is an eager call, and only Sessions run on a cluster",
                     "drop --target"};
    if (request.kind == CallKind::kReset)
      return Refusal{kCode, "would clear the cluster's containers, which other jobs may use",
                     "drop --target"};
    if (files == FileUse::kSome && !access_.may_use_files)
      return Refusal{kCode, "uses files, and on a cluster those are the real ones",
                     "if it may read and overwrite the recorded paths there, add --target-files"};
    return ForwardingRuntime::Refuses(request, files);
  }

  void Send(RuntimeCommand command, Seconds patience) override {
    auto* call = std::get_if<RuntimeCall>(&command);
    if (call != nullptr && call->request.kind == CallKind::kNewSession) Aim(call->request);
    ForwardingRuntime::Send(std::move(command), patience);
  }

 private:
  // The session gets variables and queues of its own, so a job that is running there under the same
  // names comes to no harm.
  void Aim(Request& new_session) const {
    tf::ConfigProto isolated;
    isolated.set_isolate_session_state(true);
    // Of two values of a field, the later wins.
    new_session.config += isolated.SerializeAsString();
    new_session.target = access_.address;
  }

  const ClusterAccess access_;
  RuntimeInfo info_;
};

}  // namespace

void CheckCluster(const std::string& address, const Setup& setup) {
  const size_t colon = address.rfind(':');
  if (!address.starts_with(kScheme) || colon <= kScheme.size() ||
      ParseNumber<uint16_t>(address.substr(colon + 1)).value_or(0) == 0)
    throw Error("--target " + address + " is not a valid task address; write grpc://HOST:PORT");
  for (const auto& [key, value] : setup.settings) {
    if (!key.starts_with("grappler"))
      throw Error(fmt::format(
          "--set {} would not reach the cluster; start its tasks with that setting instead", key));
  }
  std::string host = address.substr(kScheme.size(), colon - kScheme.size());
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (const std::string reason = WhyUnreachable(host, address.substr(colon + 1)); !reason.empty())
    throw Error(fmt::format("cannot reach {}: {}; start the cluster's tasks, or check the address",
                            address, reason));
}

std::unique_ptr<Runtime> ClusterLauncher::Start(const Launch& launch) {
  Launch client = launch;
  client.has_network = true;
  client.takes_supplies = false;  // The kernels that would take them run in the cluster's tasks.
  return std::make_unique<ClusterRuntime>(clients_.Start(client), access_);
}

}  // namespace tfreplay
