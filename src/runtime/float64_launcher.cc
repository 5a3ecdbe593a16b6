#include "runtime/float64_launcher.h"

#include <map>
#include <mutex>

#include "runtime/float64_session.h"
#include "runtime/forwarding_runtime.h"

namespace tfreplay {
namespace {

class Float64Runtime final : public ForwardingRuntime {
 public:
  explicit Float64Runtime(std::unique_ptr<Runtime> inner)
      : ForwardingRuntime(std::move(inner)),
        ops_(ForwardingRuntime::info().op_list),
        kernels_(ForwardingRuntime::info().kernel_list) {}

  void Send(RuntimeCommand command, Seconds patience) override {
    Rewrite(command);
    ForwardingRuntime::Send(std::move(command), patience);
  }

  std::optional<RuntimeReply> Await(CallId call, Seconds longest) override {
    std::optional<RuntimeReply> reply = ForwardingRuntime::Await(call, longest);
    if (!reply) return reply;
    std::unique_lock lock(mutex_);
    const auto open = open_calls_.extract(call);
    lock.unlock();
    if (open) open.mapped().Narrow(*reply);
    return reply;
  }

 private:
  void Rewrite(RuntimeCommand& command) {
    const std::lock_guard lock(mutex_);
    if (const auto* deletion = std::get_if<DeleteSession>(&command))
      sessions_.erase(deletion->session);
    auto* call = std::get_if<RuntimeCall>(&command);
    if (call == nullptr || call->request.session == CallId::kNone) return;
    Float64Session& session =
        sessions_.try_emplace(call->request.session, ops_, kernels_).first->second;
    open_calls_[call->id] = session.Widen(*call);
  }

  const OpTable ops_;
  const KernelTable kernels_;
  std::mutex mutex_;
  std::map<CallId, Float64Session> sessions_;
  std::map<CallId, WidenedCall> open_calls_;
};

}  // namespace

bool RunsInFloat64(const Setup& setup) {
  const auto found = setup.settings.find("precision");
  return found != setup.settings.end() && found->second == "float64";
}

std::unique_ptr<Runtime> Float64Launcher::Start(const Launch& launch) {
  Launch with_kernels = launch;
  with_kernels.lists_kernels = true;
  return std::make_unique<Float64Runtime>(inner_.Start(with_kernels));
}

}  // namespace tfreplay
