#include "worker/order_keeper.h"

#include <algorithm>
#include <ctime>
#include <system_error>
#include <thread>
#include <utility>

#include "core/state_ops.h"

namespace tfreplay::worker {
namespace {

// An executor without threads runs the next kernels inside `done`, so a loop would fill the stack.
// A new thread brings a new stack. To queue `done` on this thread instead would deadlock a kernel
// that waits for a function.
void Finish(const std::function<void()>& done) {
  constexpr int kMostDepth = 64;
  thread_local int depth = 0;
  try {
    if (depth >= kMostDepth) return std::thread(done).detach();
  } catch (const std::system_error&) {
    // This stack may still be enough.
  }
  ++depth;
  done();
  --depth;
}

// The node for which this is the Cast of an input, or else nothing. If Grappler moves such a Cast,
// it puts a scope of its own after the node's name, and a prefix before the Cast's.
std::optional<std::string_view> OwnerOfCast(std::string_view name) {
  constexpr std::string_view kAddedScope = "/ArithmeticOptimizer";
  const size_t slash = name.rfind('/');
  if (slash == std::string_view::npos || name.find(kInputCastName, slash) == std::string_view::npos)
    return std::nullopt;
  name = name.substr(0, slash);
  while (name.ends_with(kAddedScope)) name.remove_suffix(kAddedScope.size());
  return name;
}

// Grappler merges equal Casts. The one that is left waits only for its own node's turn.
bool TakesForeignCast(const abi::NodeView& node) {
  return std::ranges::any_of(node.inputs, [&](std::string_view input) {
    return !input.starts_with('^') && input.find(kInputCastName) != std::string_view::npos &&
           OwnerOfCast(input) != node.name;
  });
}

}  // namespace

class OrderKeeper::Gate final : public abi::OrderedKernel {
 public:
  enum class Kind {
    kTakesTurn,
    kSharesTurn,  // It reads an input for the node, so it waits until the node's turn has come.
    kOutOfTurn,   // It cannot be made to wait.
  };

  Gate(OrderKeeper& keeper, std::string node, Kind kind)
      : keeper_(keeper), node_(std::move(node)), kind_(kind) {}

  void* Enter(const abi::KernelContext& /*context*/) noexcept override {
    if (!defers()) keeper_.NoteRunOutOfTurn(node_);
    return nullptr;
  }

  [[nodiscard]] bool defers() const noexcept override { return kind_ != Kind::kOutOfTurn; }

  void Defer(const abi::KernelContext& context, const std::function<void()>& run,
             const std::function<void()>& done) noexcept override {
    keeper_.Arrive(node_, context.loop_position(),
                   {.run = run, .done = done, .ends_turn = kind_ == Kind::kTakesTurn});
  }

 private:
  OrderKeeper& keeper_;
  const std::string node_;
  const Kind kind_;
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
  const std::optional<std::string_view> owner = OwnerOfCast(node.name);
  const auto found = expected_.find(StableNodeName(owner.value_or(node.name)));
  if (found == expected_.end()) return nullptr;
  using enum Gate::Kind;
  Gate::Kind kind = owner ? kSharesTurn : kTakesTurn;
  if (is_asynchronous || TakesForeignCast(node)) kind = kOutOfTurn;
  found->second.can_wait |= kind == kTakesTurn;
  return std::make_unique<Gate>(*this, found->first, kind);
}

void OrderKeeper::NoteRunOutOfTurn(const std::string& node) {
  const std::lock_guard lock(mutex_);
  if (current_) current_->NoteRunOutOfTurn(node);
}

void OrderKeeper::Arrive(const std::string& node, TurnTable::Position position,
                         TurnTable::Work work) {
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
  std::optional<size_t> turn;
  if (table) turn = work.ends_turn ? table->Claim(node, position) : table->Find(node, position);
  if (!turn) {
    lock.unlock();
    work.run();
    return Finish(work.done);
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
    if (work.ends_turn) table->End(work.turn, due);
    lock.unlock();
    Finish(work.done);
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
