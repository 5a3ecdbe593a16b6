// Lets the hook see, and the worker decide, in which order some kernels run. See KernelOrder.
//
// Any of TensorFlow's threads may call these classes, several at once.
#pragma once

#include <functional>
#include <memory>

#include "abi/kernel_context.h"
#include "abi/node_view.h"

namespace tfreplay::abi {

// It lives as long as its kernel.
class OrderedKernel {
 public:
  virtual ~OrderedKernel() = default;

  // These bracket each run of the kernel, or the start of an asynchronous kernel's. Enter may
  // block. Leave gets its result, unless that is null.
  virtual void* Enter(const KernelContext& context) noexcept = 0;
  virtual void Leave(void* /*turn*/) noexcept {}

  // If true, executors take the kernel for an asynchronous one, and its runs go through Defer
  // instead. To block would not do: an executor's thread keeps other ready nodes to itself, and one
  // of those may be the very kernel that must run first.
  [[nodiscard]] virtual bool defers() const noexcept { return false; }
  // Must call `run` and then `done`, now or later, on any thread.
  virtual void Defer(const KernelContext& /*context*/, const std::function<void()>& run,
                     const std::function<void()>& done) noexcept {
    run();
    done();
  }
};

class KernelOrderer {
 public:
  // Asked for each new kernel. Returns null for one whose order does not matter.
  virtual std::unique_ptr<OrderedKernel> Follow(const NodeView& node, bool is_asynchronous) = 0;

 protected:
  ~KernelOrderer() = default;
};

// Applies to the kernels that are made from now on, if TapKernels succeeds. `orderer` must live
// until the process ends. Not thread-safe.
void OrderKernels(KernelOrderer& orderer);

}  // namespace tfreplay::abi
