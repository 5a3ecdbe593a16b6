// Wraps the kernels that take values from outside the graph. The hook records through these taps,
// and the worker gives the values back through them, so neither changes a graph.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <memory>
#include <vector>
#include "abi/kernel_context.h"
#include "abi/node_view.h"
#include "tfreplay/outside_value.h"

namespace tfreplay::abi {

// Stands for the draws of a kernel that makes them where no tap can see.
constexpr std::string_view kUnseenDraws = "?";

struct KernelRun {
  KernelContext context;
  OutsideValue value;  // It starts with what tells the kernel from others. Draws are added.
  std::optional<std::string> given_draws;  // If set, the kernel gets these for its own.
};

// Called from any of TensorFlow's threads.
class TapHandler {
 public:
  // For every kernel, tapped or not, on the thread that makes it.
  virtual void Made(const NodeView& /*node*/) noexcept {}
  // Returns whether the kernel is to run. If not, the handler has set its result.
  virtual bool Before(KernelRun& run) noexcept = 0;
  virtual void After(KernelRun& run) noexcept = 0;
  // A compiled program is about to run, with the seed in `value.draws`. That may be changed.
  virtual void SeedsXla(OutsideValue& value) noexcept = 0;
  // TensorFlow drew a number for no kernel's use, such as a step's id.
  virtual void Drew(uint64_t /*number*/) noexcept {}

 protected:
  ~TapHandler() = default;
};

// A node as TensorFlow runs it, after optimising.
struct KernelNode {
  std::string name;
  std::string op;
  std::string device;
  std::vector<std::string> inputs;
  bool on_host = true;
  std::string definition;  // Its NodeDef, if the observer is to see everything.
};

// Sees every kernel, where a TapHandler sees a few. Called from any of TensorFlow's threads.
class KernelObserver {
 public:
  // Asked before each run of a kernel, so it must be quick.
  [[nodiscard]] virtual bool is_active() const noexcept = 0;
  virtual void Starts(const std::shared_ptr<const KernelNode>& /*node*/,
                      const KernelContext& /*context*/) noexcept {}
  // The kernel is done, and nothing has used its outputs yet. The time is since the Unix epoch.
  virtual void Ran(const std::shared_ptr<const KernelNode>& node, const KernelContext& context,
                   int64_t start_ns) noexcept = 0;

 protected:
  ~KernelObserver() = default;
};

// An executor takes a constant's value without running its kernel, unless it is to be seen too.
enum class Observed { kWork, kEverything };

// For the kernels that are made from now on, if TapKernels succeeds. It must live for good.
void ObserveKernels(KernelObserver& observer, Observed observed = Observed::kWork);

// Taps the kernels that are made from now on, and returns whether it can. Calling it again covers
// the libraries that have been loaded since. All arguments must live for good. Not thread-safe.
bool TapKernels(const CApi& api, const Layout& layout, TapHandler& handler);

// Says whether the kernels that this thread makes belong to a call's own graph. Returns what held
// before.
bool MakeDirectKernels(bool direct) noexcept;

}  // namespace tfreplay::abi
