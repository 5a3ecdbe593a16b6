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
    if (auto first = Rewrite(command)) ForwardingRuntime::Send(std::move(*first), patience);
    ForwardingRuntime::Send(std::move(command), patience);
  }

  std::optional<RuntimeReply> Await(CallId call, Seconds longest) override {
    std::optional<RuntimeReply> reply = ForwardingRuntime::Await(call, longest);
    if (!reply) return reply;
    std::unique_lock lock(mutex_);
    const auto open = open_calls_.extract(call);
    lock.unlock();
    if (!open) return reply;
    open.mapped().widened.Narrow(*reply);
    // If adding the functions failed, then so did the call, and that error is reported.
    if (const CallId added = open.mapped().add_function; added != CallId::kNone)
      ForwardingRuntime::Await(added, Seconds(0));
    return reply;
  }

 private:
  struct OpenCall {
    WidenedCall widened;
    CallId add_function = CallId::kNone;  // A call of our own that came before it.
  };

  // Returns a call that must come first, if the command needs one.
  std::optional<RuntimeCall> Rewrite(RuntimeCommand& command) {
    const std::lock_guard lock(mutex_);
    if (const auto* deletion = std::get_if<DeleteSession>(&command))
      sessions_.erase(deletion->session);
    auto* call = std::get_if<RuntimeCall>(&command);
    if (call == nullptr || call->request.session == CallId::kNone) return std::nullopt;
    Float64Session& session =
        sessions_.try_emplace(call->request.session, ops_, kernels_).first->second;
    OpenCall& open = open_calls_[call->id] = {session.Widen(*call)};
    if (open.widened.functions.empty()) return std::nullopt;
    open.add_function = CallId{next_own_call_++};
    return RuntimeCall{.id = open.add_function,
                       .in_order = true,
                       .request = {.kind = CallKind::kAddFunction,
                                   .session = call->request.session,
                                   .graph = std::move(open.widened.functions)}};
  }

  const OpTable ops_;
  const KernelTable kernels_;
  std::mutex mutex_;
  std::map<CallId, Float64Session> sessions_;
  std::map<CallId, OpenCall> open_calls_;
  uint64_t next_own_call_ = uint64_t{1} << 60;  // Far from the ids that a runtime's users choose.
};

}  // namespace

bool RunsInFloat64(const Setup& setup) {
  const auto found = setup.settings.find("precision");
  return found != setup.settings.end() && found->second == "float64";
}

std::unique_ptr<Runtime> InFloat64(std::unique_ptr<Runtime> runtime) {
  return std::make_unique<Float64Runtime>(std::move(runtime));
}

std::unique_ptr<Runtime> Float64Launcher::Start(const Launch& launch) {
  Launch with_kernels = launch;
  with_kernels.lists_kernels = true;
  return InFloat64(inner_.Start(with_kernels));
}

}  // namespace tfreplay
