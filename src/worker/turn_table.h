// Tracks the turns of one call's KernelOrder: which have ended, and which kernels wait for theirs.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "abi/kernel_context.h"
#include "core/kernel_order.h"

namespace tfreplay::worker {

// Not thread-safe.
class TurnTable {
 public:
  using Position = abi::KernelContext::LoopPosition;
  struct Work {
    size_t turn = 0;
    std::function<void()> run;
    std::function<void()> done;
    bool ends_turn = true;  // False for work that only reads an input for the turn's kernel.
  };
  // Several methods append the work whose turn has now come. The caller must do it.
  using Due = std::deque<Work>;

  explicit TurnTable(KernelOrder order);

  // Nothing if the order has no turn left for this kernel, which may then run at once.
  std::optional<size_t> Claim(const std::string& node, Position position);
  // The turn that Claim would give. If that is only a guess, the order counts as not kept.
  std::optional<size_t> Find(const std::string& node, Position position);
  void NoteRunOutOfTurn(const std::string& node) { is_kept_ &= !unclaimed_.contains(node); }
  void Wait(Work work, Due& due);
  void End(size_t turn, Due& due);

  // Lets no kernel wait for those of these nodes that have not claimed their turns.
  void Skip(const std::function<bool(const std::string& node)>& is_absent, Due& due);
  // The nodes whose turn has come, and that have not claimed it.
  [[nodiscard]] std::set<std::string> Awaited() const;

  [[nodiscard]] bool has_waiting_work() const { return waiting_ > 0; }
  // Whether every turn was taken in order, and no other kernel raced.
  [[nodiscard]] bool was_kept() const { return is_kept_ && ended_ == turns_.size(); }

 private:
  struct Turn {
    size_t waits = 0;  // For this many earlier turns.
    std::vector<size_t> later;
    std::vector<Work> work;
    bool is_skipped = false;
    // Whether another turn of its node has the same iteration, and the same frame too.
    bool shares_iteration = false;
    bool shares_position = false;
  };

  void MarkLookalikes();

  KernelOrder order_;
  std::vector<Turn> turns_;
  std::map<std::string, std::deque<size_t>> unclaimed_;  // It has the unseen nodes too.
  size_t waiting_ = 0;
  size_t ended_ = 0;
  bool is_kept_ = true;
};

}  // namespace tfreplay::worker
