// The taps send each kernel's outputs to the client, before any other kernel uses them. At a
// breakpoint, the kernel's thread waits for the client's answer. Thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>
#include "abi/kernel_taps.h"
#include "ipc/socket_stream.h"
#include "ipc/tap_messages.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

class OutputTaps {
 public:
  [[nodiscard]] bool is_open() const { return watched_calls_.load(std::memory_order_relaxed) > 0; }

  // These must bracket every call, watched or not. The call runs on this thread, with its stack
  // below the address `frame`.
  void Open(CallId call, bool is_watched, const void* frame);
  void Close(CallId call);

  void Starts(const std::shared_ptr<const abi::KernelNode>& node,
              const abi::KernelContext& context);
  void Ran(const std::shared_ptr<const abi::KernelNode>& node, const abi::KernelContext& context);

 private:
  struct Kernel {
    std::shared_ptr<const abi::KernelNode> node;  // Held, so that no other takes its address.
    std::vector<TapMode> modes;
    CallId last_call = CallId::kNone;
    bool is_ignored = false;
  };
  struct OpenCall {
    bool is_watched = false;
    uintptr_t frame = 0;
    std::vector<uint32_t> kernels;
  };

  // The caller of these holds the lock.
  CallId CallOf(uintptr_t step_container);
  uint32_t Note(const std::shared_ptr<const abi::KernelNode>& node, size_t outputs, CallId call);
  TapAnswer Ask(const TapEvent& question);
  void Tell(const TapEvent& event);

  void Show(TapTensor tensor, TapMode mode, const abi::KernelContext& context,
            std::unique_lock<std::mutex>& lock);

  std::atomic<int> watched_calls_{0};
  std::atomic<bool> follows_runs_{false};
  std::mutex mutex_;
  ipc::SocketWriter writer_{ipc::kTapSocket};
  ipc::SocketReader reader_{ipc::kTapSocket};
  std::map<CallId, OpenCall> calls_;
  std::vector<DType> dtypes_;
  bool may_batch_ = false;
  std::unordered_map<const abi::KernelNode*, uint32_t> ids_;
  std::vector<Kernel> kernels_;
};

}  // namespace tfreplay::worker
