#include "worker/order_keeper.h"

#include <ctime>
#include <thread>
#include <utility>

#include "core/state_ops.h"

namespace tfreplay::worker {

class OrderKeeper::Gate final : public abi::OrderedKernel {
 public:
  Gate(OrderKeeper& keeper, std::string node, bool is_asynchronous)
      : keeper_(keeper), node_(std::move(node)), is_asynchronous_(is_asynchronous) {}

  void* Enter(const abi::KernelContext& /*context*/) noexcept override {
    if (is_asynchronous_) keeper_.NoteAsynchronousRun(node_);
    return nullptr;
  }

  [[nodiscard]] bool defers() const noexcept override { return !is_asynchronous_; }

  void Defer(const abi::KernelContext& context, const std::function<void()>& run,
             const std::function<void()>& done) noexcept override {
    keeper_.Arrive(node_, context.loop_position().iteration, {.run = run, .done = done});
  }

 private:
  OrderKeeper& keeper_;
  const std::string node_;
  const bool is_asynchronous_;
};

void OrderKeeper::Expect(const std::vector<std::string>& nodes) {
  const std::lock_guard lock(mutex_);
  for (const std::string& node : nodes) expected_.try_emplace(node);
}

void OrderKeeper::Open(CallId call, std::string_view order) {
  const std::lock_guard lock(mutex_);
  current_ = open_[call] = std::make_shared<TurnTable>(KernelOrder::Decode(order));
  has_begun_ = false;
  if (!std::exchange(is_watching_, true)) std::thread([this] { WatchForStalls(); }).detach();
}

bool OrderKeeper::Close(CallId call) {
  const std::lock_guard lock(mutex_);
  const auto table = open_.extract(call);
  if (!table || table.mapped() != current_) return false;
  return std::exchange(current_, nullptr)->was_kept();
}

// Inlining leaves a node that only forwards under the name of the call.
std::unique_ptr<abi::OrderedKernel> OrderKeeper::Follow(const abi::NodeView& node,
                                                        bool is_asynchronous) {
  const std::lock_guard lock(mutex_);
  if (expected_.empty() || OnlyForwards(node.op) || node.op == "NoOp" || node.op == "Const")
    return nullptr;
  const auto found = expected_.find(StableNodeName(node.name));
  if (found == expected_.end()) return nullptr;
  found->second.can_wait |= !is_asynchronous;
  return std::make_unique<Gate>(*this, found->first, is_asynchronous);
}

void OrderKeeper::NoteAsynchronousRun(const std::string& node) {
  const std::lock_guard lock(mutex_);
  if (current_) current_->NoteRunOutOfTurn(node);
}

void OrderKeeper::Arrive(const std::string& node, int64_t iteration, TurnTable::Work work) {
  constexpr int kMostStalls = 2;
  std::unique_lock lock(mutex_);
  const std::shared_ptr<TurnTable> table = current_;
  TurnTable::Due due;
  // A call's kernels are all made by the time that one of them runs.
  if (table && !std::exchange(has_begun_, true)) {
    table->Skip(
        [&](const std::string& other) {
          return !expected_[other].can_wait || expected_[other].stalls >= kMostStalls;
        },
        due);
  }
  ++progress_;
  const std::optional<size_t> turn = table ? table->Claim(node, iteration) : std::nullopt;
  if (!turn) {
    lock.unlock();
    work.run();
    return work.done();
  }
  work.turn = *turn;
  table->Wait(std::move(work), due);
  lock.unlock();
  Do(table, std::move(due));
}

// The turn must end before `done`, which may let the call return.
void OrderKeeper::Do(const std::shared_ptr<TurnTable>& table, TurnTable::Due due) {
  for (; !due.empty(); due.pop_front()) {
    const TurnTable::Work& work = due.front();
    work.run();
    std::unique_lock lock(mutex_);
    ++progress_;
    table->End(work.turn, due);
    lock.unlock();
    work.done();
  }
}

void OrderKeeper::WatchForStalls() {
  constexpr std::chrono::milliseconds kTick{250};
  constexpr int kIdleTicks = 6;
  constexpr std::clock_t kIdleCpuTime = CLOCKS_PER_SEC / 500;
  std::clock_t cpu_time = 0;
  uint64_t progress = 0;
  for (int idle_ticks = 0;;) {
    std::this_thread::sleep_for(kTick);
    std::unique_lock lock(mutex_);
    const bool has_stood_still = std::exchange(progress, progress_) == progress_;
    lock.unlock();
    const std::clock_t before = std::exchange(cpu_time, std::clock());
    idle_ticks = has_stood_still && cpu_time - before < kIdleCpuTime ? idle_ticks + 1 : 0;
    if (idle_ticks >= kIdleTicks) EndStall();
  }
}

void OrderKeeper::EndStall() {
  std::unique_lock lock(mutex_);
  for (const auto& [call, open] : open_) {
    if (!open->has_waiting_work()) continue;
    const std::shared_ptr<TurnTable> table = open;
    TurnTable::Due due;
    // If the call has failed, one missing kernel hides the next.
    for (std::set<std::string> awaited; due.empty() && !(awaited = table->Awaited()).empty();) {
      for (const std::string& node : awaited) ++expected_[node].stalls;
      table->Skip([&](const std::string& node) { return awaited.contains(node); }, due);
    }
    lock.unlock();
    return Do(table, std::move(due));
  }
}

}  // namespace tfreplay::worker
