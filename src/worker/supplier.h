// The Supplier intercepts the kernels that take values from outside the graph, such as py_func and
// random ops, and gives them the recorded values. A call's set of such values is its supply.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "abi/dataset_taps.h"
#include "abi/kernel_taps.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

// Thread-safe.
class Supplier final : public abi::TapHandler, public abi::InvocationHandler {
 public:
  // Returns whether this TensorFlow can be supplied. The supplier must then live for good.
  bool Install(const abi::CApi& api, const abi::Layout& layout);

  // These bracket one call. Only one supply is open at a time: opening another ends the earlier
  // one, whose call the client has given up on.
  void Open(CallId call, Supply supply);
  SupplyUse Close(CallId call);

  [[nodiscard]] bool MayRunInInvocation(const abi::NodeView& node,
                                        bool /*is_direct*/) const noexcept override {
    return node.attrs.contains(kInvocationMark);
  }
  [[nodiscard]] bool follows_invocation() const noexcept override { return true; }
  [[nodiscard]] bool wants_saved_element() const noexcept override { return is_saving_; }
  void SavesElement(OutsideValue& value) noexcept override;
  bool Before(abi::KernelRun& run) noexcept override;
  void After(abi::KernelRun& run) noexcept override;
  void SeedsXla(OutsideValue& value) noexcept override;

  uint64_t Begins(const std::optional<abi::DatasetFunction>& function,
                  const abi::RawVector& arguments) noexcept override;
  void Ends(uint64_t /*id*/, const void* /*status*/,
            const abi::RawVector& /*results*/) noexcept override {}

 private:
  // The op, the node or token, and whether the kernel is direct.
  using Key = std::tuple<std::string, std::string, bool>;
  // The unused values of one kernel, as indices into the supply.
  struct Shelf {
    std::deque<size_t> values;
    bool used = false;
    // A kernel of the same op, under whatever name, had the inputs of its next value.
    bool has_twin = false;
  };
  struct Stock {
    CallId call;
    Supply supply;
    std::map<Key, Shelf> shelves;
    SupplyUse use;
    // The op of each dataset kernel whose name and inputs are both new. It may be a renamed node
    // whose inputs have changed, so no twin can vouch for that op.
    std::set<std::string> strangers;
  };

  static Key KeyOf(const OutsideValue& value);
  [[nodiscard]] bool Gives(const OutsideValue& wanted) const {
    return stock_ && stock_->supply.Gives(wanted);
  }
  Shelf* ShelfFor(const OutsideValue& wanted);
  const OutsideValue* Take(const OutsideValue& wanted);
  const OutsideValue* TakeWritten(abi::KernelRun& run);
  // Returns whether the kernel is to run.
  bool Replace(abi::KernelRun& run);
  bool Lack(abi::KernelRun& run);
  void NoteWrite(abi::KernelRun& run);
  void NoteUnrecordedWrite(const OutsideValue& write);
  void NoteGuess(const OutsideValue& value);

  std::mutex mutex_;
  std::optional<Stock> stock_;
  std::atomic<bool> gives_loop_turns_{false};
  std::atomic<bool> is_saving_{false};  // A Dataset.save is running.
};

}  // namespace tfreplay::worker
