// A tap is a wrapper around one TensorFlow kernel, which runs our code before and after each run of
// that kernel. To tap a kernel, we intercept CreateOpKernel and point the new kernel at a patched
// copy of its virtual table. No graph is changed.
//
// The kernels that take values from outside the graph are tapped for a TapHandler: the hook's
// records those values, and the worker's supplies them again. With a KernelObserver, all kernels
// are tapped. A process has one handler, and at most one observer.
//
// A kernel's "draws" are the random state that it takes from TensorFlow's generators in one run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <memory>
#include <vector>
#include "abi/imports.h"
#include "abi/kernel_context.h"
#include "abi/node_view.h"
#include "tfreplay/outside_value.h"

namespace tfreplay::abi {

// Recorded as the draws of a kernel whose random seed we cannot intercept in this build.
constexpr std::string_view kUnseenDraws = "?";

// What a kernel is to an invocation of a dataset's function that is recorded or replayed.
enum class InvocationRole {
  kOutside,   // It is not known to run in any.
  kPlain,     // It is treated there as it is in a call.
  kBoundary,  // See BoundsInvocation.
  kCaller,    // See CallsFunction.
};

struct KernelRun {
  KernelContext context;
  OutsideValue value;  // Comes with the kernel's identity filled in. The tap appends the draws.
  std::optional<std::string> given_draws;  // If set, these replace the kernel's own draws.
  InvocationRole role = InvocationRole::kOutside;
  uint64_t sample = 0;  // The handler sets it, if the kernel works for a sampled invocation.
};

struct DatasetWork {
  bool is_inside = false;  // The thread is making or running a dataset's function.
  uint64_t sample = 0;     // The sampled invocation for which it starts steps.
};
DatasetWork& ThisThreadsDatasetWork() noexcept;

// Handles the kernels that take values from outside. Any of TensorFlow's threads may call it,
// several at once. For an asynchronous kernel, After may come on another thread than Before.
class TapHandler {
 public:
  // Asked once for each new kernel. Those that may are tapped for their InvocationRole too, and
  // the kind of their value may then be kNone.
  [[nodiscard]] virtual bool MayRunInInvocation(const NodeView& node,
                                                bool is_direct) const noexcept = 0;
  // While this is false, the kernels whose kind is kNone are left alone. It must be quick.
  [[nodiscard]] virtual bool follows_invocation() const noexcept = 0;
  // Returns whether the kernel is to run. If not, the handler must have set the outputs or the
  // status, and After is not called.
  virtual bool Before(KernelRun& run) noexcept = 0;
  virtual void After(KernelRun& run) noexcept = 0;
  // An XLA program is about to run with the seed in `value.draws`. The handler may change the seed.
  virtual void SeedsXla(OutsideValue& value) noexcept = 0;
  // Whether SavesElement is to be called.
  [[nodiscard]] virtual bool wants_saved_element() const noexcept = 0;
  // TensorFlow is about to write a dataset's element to a file. It is in `value.inputs`.
  virtual void SavesElement(OutsideValue& value) noexcept = 0;
  // TensorFlow drew a random number outside any random kernel, such as a step's id.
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
  bool shows_values = true;  // False on a GPU, in a build without DeviceMemory.
  std::string definition;    // Its NodeDef, if the observer is to see everything.
};

// Sees every kernel, where a TapHandler sees a few. Called from any of TensorFlow's threads.
class KernelObserver {
 public:
  // Asked once for each new kernel.
  [[nodiscard]] virtual bool Observes(std::string_view /*op*/) const noexcept { return true; }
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

// An executor normally takes a constant's value without running its kernel. kEverything makes it
// run those kernels too, so that the observer sees them.
enum class Observed { kWork, kEverything };

// Applies to the kernels that are made from now on, if TapKernels succeeds. `observer` must live
// until the process ends. Not thread-safe.
void ObserveKernels(KernelObserver& observer, Observed observed = Observed::kWork);

// Taps the kernels that are made from now on. Returns false if this build does not allow it. A
// later call covers the libraries that have been loaded since, and keeps the first handler. All
// arguments must live until the process ends. Not thread-safe.
bool TapKernels(const CApi& api, const Layout& layout, TapHandler& handler);

// Only after TapKernels has succeeded.
const KernelApi& TappedApi();
// One table serves these taps and those of dataset_taps.h, since filling it is slow.
ImportTable& TappedImports();

enum class Maker { kOtherThread, kDirectCall, kIndirectCall };

// Sets OutsideValue::direct for the kernels that this thread makes from now on. Returns the
// previous setting.
Maker MakeKernelsAs(Maker who) noexcept;

// Does the slow part of installing the taps ahead of time, and changes nothing in TensorFlow.
void FindTappedImports();

}  // namespace tfreplay::abi
