// The OrderKeeper makes the racing kernels of a call run in their recorded order.
//
// Another setup may lack one of those kernels, or never reach it. So a kernel's wait ends once the
// process has gone idle, and the call is then reported as one that did not keep its order.
#pragma once

#include <memory>
#include <mutex>

#include "abi/ordered_kernels.h"
#include "tfreplay/call.h"
#include "worker/turn_table.h"

namespace tfreplay::worker {

// Thread-safe. It must live for good.
class OrderKeeper final : public abi::KernelOrderer {
 public:
  // Names the nodes of any order that may come. A kernel can be made to wait only if it is known
  // when TensorFlow makes it.
  void Expect(const std::vector<std::string>& nodes);

  // These bracket one call. Kernels follow the order that was opened last.
  void Open(CallId call, std::string_view order);
  // Returns whether the order was kept.
  bool Close(CallId call);

  std::unique_ptr<abi::OrderedKernel> Follow(const abi::NodeView& node,
                                             bool is_asynchronous) override;

 private:
  class Gate;
  struct Expected {
    bool can_wait = false;  // It has a kernel that can.
    int stalls = 0;         // How often others have waited for it in vain.
  };

  void Arrive(const std::string& node, TurnTable::Position position, TurnTable::Work work);
  void NoteRunOutOfTurn(const std::string& node);
  void Do(const std::shared_ptr<TurnTable>& table, TurnTable::Due due);
  [[noreturn]] void WatchForStalls();
  void EndStall();

  std::mutex mutex_;
  std::map<std::string, Expected> expected_;
  std::map<CallId, std::shared_ptr<TurnTable>> open_;
  std::shared_ptr<TurnTable> current_;
  bool has_begun_ = false;  // A kernel of the current call has arrived.
  bool is_watching_ = false;
  uint64_t progress_ = 0;
};

}  // namespace tfreplay::worker
