// The Engine runs calls on the worker's TensorFlow, and owns its sessions and eager contexts. The
// methods that load ops or intercept kernels must come before the first call. The rest are
// thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "abi/kernel_timer.h"
#include "ipc/worker_messages.h"
#include "worker/live_context.h"
#include "worker/live_session.h"
#include "worker/order_keeper.h"
#include "worker/output_taps.h"
#include "worker/supplier.h"

namespace tfreplay::worker {

class Engine final : private abi::KernelObserver {
 public:
  explicit Engine(const abi::CApi& api)
      : api_(api), layout_(DetectLayout(api_)), eager_(abi::Eager::Find(api_, layout_)) {}

  [[nodiscard]] const abi::CApi& api() const { return api_; }
  [[nodiscard]] const abi::Layout& layout() const { return layout_; }
  [[nodiscard]] bool has_eager() const { return eager_.has_value(); }

  // Taps the kernels, which supplies, kernel orders, traces and watching all need. Returns whether
  // this TensorFlow supports that.
  bool InstallTaps() {
    abi::OrderKernels(order_keeper_);
    return supplier_.Install(api_, layout_);
  }

  // Lets calls ask for their kernels' times, or be watched, if InstallTaps has succeeded.
  void ObserveKernels() {
    times_kernels_ = true;
    abi::ObserveKernels(*this);
  }
  void WatchKernels() {
    taps_.emplace();
    abi::ObserveKernels(*this, abi::Observed::kEverything);
  }
  // Makes replies say when an XLA cluster has run, which slows no other kernel. It must come after
  // the two above.
  void NoteXlaClusters() {
    notes_xla_clusters_ = true;
    if (!taps_) abi::ObserveKernels(*this);
  }

  // Returns the call, ready to run once on any thread. It holds on to its session from now, so a
  // deletion that comes later in the stream cannot overtake it.
  std::function<RuntimeReply()> Bind(RuntimeCall call);

  void Release(const ReleaseHandles& release);

  // The session or context is deleted once the result, and every call bound to it, is gone.
  std::shared_ptr<void> Forget(CallId session);

 private:
  struct Live {
    std::shared_ptr<LiveSession> session;
    std::shared_ptr<LiveContext> context;
  };

  [[nodiscard]] bool Observes(std::string_view op) const noexcept override;
  [[nodiscard]] bool is_following_call() const noexcept {
    return timer_.is_open() || (taps_ && taps_->is_open());
  }
  [[nodiscard]] bool is_active() const noexcept override {
    return notes_xla_clusters_ || is_following_call();
  }
  void Starts(const std::shared_ptr<const abi::KernelNode>& kernel,
              const abi::KernelContext& context) noexcept override;
  void Ran(const std::shared_ptr<const abi::KernelNode>& kernel, const abi::KernelContext& context,
           int64_t start_ns) noexcept override;

  Live Find(CallId session);
  RuntimeReply RunOnce(const RuntimeCall& call, const Live& live,
                       std::vector<abi::Eager::Handle> handles);
  Response Run(const RuntimeCall& call, const Live& live, std::vector<abi::Eager::Handle> handles);
  std::vector<Tensor> FetchRacing(const RuntimeCall& call, const Live& live);
  Response NewSessionOrReset(CallId id, const Request& request);
  Response NewContext(CallId id, const Request& request);

  const abi::CApi api_;
  const abi::Layout layout_;
  const std::optional<abi::Eager> eager_;
  const abi::Setter set_tf32_ = abi::FindTf32Setter(api_.library);
  Supplier supplier_;
  OrderKeeper order_keeper_;
  abi::KernelTimer timer_;
  std::optional<OutputTaps> taps_;
  bool times_kernels_ = false;
  bool notes_xla_clusters_ = false;
  std::atomic<bool> ran_xla_cluster_ = false;
  std::mutex mutex_;
  std::map<CallId, Live> sessions_;
};

}  // namespace tfreplay::worker
