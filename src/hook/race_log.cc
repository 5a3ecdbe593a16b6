#include "hook/race_log.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>

#include "abi/ordered_kernels.h"
#include "core/kernel_order.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "core/state_ops.h"
#include "hook/handle_ops.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"
#include "hook/session_reader.h"

namespace tfreplay::hook {
namespace {

using LoopPosition = abi::KernelContext::LoopPosition;

// Thread-safe.
class RaceLog {
 public:
  explicit RaceLog(std::shared_ptr<Races> races)
      : races_(std::move(races)), states_(races_->states.size()) {}

  [[nodiscard]] Races& races() const { return *races_; }

  // Waits until the kernel may run. If it returns true, Release must follow.
  bool Acquire(const std::string& node, LoopPosition position, const Races::Uses& uses) {
    // No kernel that takes a turn is known to wait for another. These limits are for the unknown.
    constexpr std::chrono::seconds kLongestWait{30};
    constexpr size_t kMostTurns = 1 << 16;
    const auto is_free = [&](const Races::Use& use) {
      return states_[use.state].writers == 0 && (!use.writes || states_[use.state].readers == 0);
    };
    std::unique_lock lock(mutex_);
    if (races_->is_given_up || turns_.size() == kMostTurns ||
        !released_.wait_for(lock, kLongestWait,
                            [&] { return std::ranges::all_of(uses, is_free); })) {
      races_->is_given_up = true;
      return false;
    }
    KernelOrder::Turn turn{node, position.iteration, position.frame};
    for (const auto& [index, writes] : uses) {
      const State& raced = states_[index];
      if (raced.last_write) turn.after.push_back(*raced.last_write);
      if (writes) turn.after.insert(turn.after.end(), raced.reads.begin(), raced.reads.end());
    }
    for (const auto& [index, writes] : uses) {
      State& raced = states_[index];
      if (writes) {
        raced.last_write = turns_.size();
        raced.reads.clear();
      } else {
        raced.reads.push_back(turns_.size());
      }
    }
    turns_.push_back(std::move(turn));
    Count(uses, 1);
    return true;
  }

  void Release(const Races::Uses& uses) {
    const std::lock_guard lock(mutex_);
    Count(uses, -1);
    released_.notify_all();
  }

  std::string Finish() {
    const std::lock_guard lock(mutex_);
    if (races_->is_given_up) return "";
    KernelOrder order{.turns = std::move(turns_)};
    for (const Races::State& raced : races_->states) {
      if (raced.is_repeatable) order.states.push_back(raced.name);
    }
    std::set<std::string_view> seen;
    for (const KernelOrder::Turn& turn : order.turns) seen.insert(turn.node);
    for (const auto& [name, user] : races_->users) {
      if (std::string node = StableNodeName(name); !user.uses.empty() && !seen.contains(node))
        order.unseen.push_back(std::move(node));
    }
    return order.Encode();
  }

 private:
  struct State {
    int readers = 0;  // These two count the kernels that are running.
    int writers = 0;
    std::optional<uint64_t> last_write;
    std::vector<uint64_t> reads;  // Since that.
  };

  void Count(const Races::Uses& uses, int change) {
    for (const auto& [index, writes] : uses)
      (writes ? states_[index].writers : states_[index].readers) += change;
  }

  const std::shared_ptr<Races> races_;
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<State> states_;
  std::vector<KernelOrder::Turn> turns_;
};

struct RaceLogs {
  std::mutex mutex;
  std::map<uint64_t, std::shared_ptr<RaceLog>> by_call;
  std::atomic<int> open;
};

thread_local int open_session_calls = 0;

std::shared_ptr<RaceLog> RaceLogOf(uint64_t sequence) {
  RaceLogs& logs = PerProcess<RaceLogs>();
  const std::lock_guard lock(logs.mutex);
  const auto found = logs.by_call.find(sequence);
  return found != logs.by_call.end() ? found->second : nullptr;
}

bool TakesResource(std::string_view op) {
  return op.ends_with("VariableOp") || op == "VarIsInitializedOp" ||
         StartsWithOneOf(op,
                         {"ResourceApply", "ResourceSparse", "ResourceScatter", "ResourceGather",
                          "ResourceStridedSlice", "ResourceCountUpTo", "Rng"}) ||
         (op.starts_with("LookupTable") && op.ends_with("V2"));
}

class RacingKernel final : public abi::OrderedKernel {
 public:
  explicit RacingKernel(const abi::NodeView& node)
      : name_(node.name),
        stable_name_(StableNodeName(node.name)),
        takes_resource_(TakesResource(node.op)),
        writes_(!node.op.starts_with('_') && TakesHandle(node) && !OnlyReads(node.op)) {
    for (const std::string_view input : node.inputs) {
      if (!input.starts_with('^')) inputs_.emplace_back(input.substr(0, input.find(':')));
    }
  }

  // A fused kernel has the name of one of its nodes, and the inputs of them all.
  [[nodiscard]] Races::Uses UsesByName(const Races& races) const {
    const auto user = races.users.find(name_);
    const bool is_known = user != races.users.end();
    Races::Uses uses = is_known ? user->second.uses : Races::Uses();
    for (const std::string& input : inputs_) {
      const auto source = races.sources.find(input);
      if (source == races.sources.end()) continue;
      for (const auto& [raced, is_handle] : source->second) {
        if (!is_known || !user->second.states.contains(raced))
          uses.push_back({raced, is_handle && writes_});
      }
    }
    return uses;
  }

  void* Enter(const abi::KernelContext& context) noexcept override {
    if (PerProcess<RaceLogs>().open == 0) return nullptr;
    std::shared_ptr<RaceLog> log;
    try {
      log = RaceLogOf(CallOf(context));
      if (!log) return nullptr;
      auto turn = std::make_unique<Turn>(Turn{log, UsesIn(log->races(), context)});
      if (!turn->uses.empty() && log->Acquire(stable_name_, context.loop_position(), turn->uses))
        return turn.release();
    } catch (const std::exception&) {
      if (log) log->races().is_given_up = true;
    }
    return nullptr;
  }

  void Leave(void* entered) noexcept override {
    const std::unique_ptr<Turn> turn(static_cast<Turn*>(entered));
    turn->log->Release(turn->uses);
  }

 private:
  struct Turn {
    std::shared_ptr<RaceLog> log;
    Races::Uses uses;
  };

  // The nodes of a function are not in the graph, so only their handles tell what they use.
  [[nodiscard]] Races::Uses UsesIn(const Races& races, const abi::KernelContext& context) const {
    constexpr uint32_t kResourceName = 3;
    if (races.callers.empty() || !takes_resource_ || races.users.contains(name_))
      return UsesByName(races);
    Races::Uses uses;
    for (const std::string& handle : context.ResourceInputs()) {
      const auto raced =
          std::ranges::find(races.states, BytesField(handle, kResourceName), &Races::State::name);
      if (raced != races.states.end())
        uses.push_back({static_cast<size_t>(raced - races.states.begin()), writes_});
    }
    return uses;
  }

  const std::string name_;
  const std::string stable_name_;
  const bool takes_resource_;
  const bool writes_;
  std::vector<std::string> inputs_;
};

// Such a kernel may wait for Python, for another call or for other kernels, so it gets no turn.
bool MayWait(const abi::NodeView& node) {
  const OutsideKind kind = OutsideKindOf(node.op);
  return kind == OutsideKind::kPython || kind == OutsideKind::kQueue || IsPipelineStage(node.op) ||
         node.CalleeNames().size() > 1;
}

class RacingKernels final : public abi::KernelOrderer {
 public:
  std::unique_ptr<abi::OrderedKernel> Follow(const abi::NodeView& node,
                                             bool is_asynchronous) override {
    // The program's later calls share the kernels that a snapshot makes.
    if ((open_session_calls == 0 && !IsReadingVariables()) || node.op == "_Retval") return nullptr;
    // A Session makes such a kernel once for all of its signatures, and a later one may race.
    if (!is_asynchronous &&
        (TakesResource(node.op) || WritesCheckpoint(node.op) || node.op.ends_with("Summary")))
      return std::make_unique<RacingKernel>(node);
    const auto log = RaceLogOf(CallOfThisThread());
    if (!log) return nullptr;
    Races& races = log->races();
    auto kernel = std::make_unique<RacingKernel>(node);
    if (kernel->UsesByName(races).empty() || races.callers.contains(node.name)) return nullptr;
    // Nothing tells what an XLA cluster does with a variable, or when.
    if (node.op.find("Xla") != std::string_view::npos) races.is_given_up = true;
    if (MayWait(node)) return nullptr;
    if (!OnlyForwards(node.op) && !SharesMemory(node.op)) {
      if (!is_asynchronous) return kernel;
      // A replay notices a kernel that takes no turn only if it has the name of a racing node.
      const auto user = races.users.find(node.name);
      if (user == races.users.end() || user->second.uses.empty()) races.is_given_up = true;
      return nullptr;
    }
    if (is_asynchronous) return nullptr;
    // An optimiser has made a reader pass the variable's memory on, to nodes that are not known.
    if (races.users.contains(node.name) && !races.sources.contains(node.name))
      races.is_given_up = true;
    return nullptr;
  }
};

}  // namespace

void FollowRacingKernels() {
  static constinit RacingKernels kernels;
  abi::OrderKernels(kernels);
}

void BeginRaceLog(uint64_t sequence, std::shared_ptr<Races> races) {
  ++open_session_calls;
  if (!races || races->is_given_up) return;
  RaceLogs& logs = PerProcess<RaceLogs>();
  const std::lock_guard lock(logs.mutex);
  logs.by_call[sequence] = std::make_shared<RaceLog>(std::move(races));
  ++logs.open;
}

std::string EndRaceLog(uint64_t sequence) {
  --open_session_calls;
  RaceLogs& logs = PerProcess<RaceLogs>();
  if (logs.open == 0) return "";
  std::unique_lock lock(logs.mutex);
  const auto log = logs.by_call.extract(sequence);
  lock.unlock();
  if (!log) return "";
  --logs.open;
  return log.mapped()->Finish();
}

}  // namespace tfreplay::hook
