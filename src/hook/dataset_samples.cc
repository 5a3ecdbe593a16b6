#include "hook/dataset_samples.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "abi/dataset_taps.h"
#include "core/byte_count.h"
#include "core/op_names.h"
#include "core/proto_fields.h"
#include "hook/connection.h"
#include "hook/host.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

// Chooses among one function's invocations. docs/recording.md states these numbers.
class SampleSchedule {
 public:
  bool TakesNext() {
    constexpr uint64_t kDenseCount = 1024, kDenseBytes = 8 << 20, kShortestGap = 16;
    constexpr uint64_t kMostBytes = 24 << 20;
    const bool is_dense = ++invocations_ <= kDenseCount && bytes_ < kDenseBytes;
    const bool is_due = invocations_ >= last_taken_ + std::max(kShortestGap, last_taken_ / 2);
    if (!std::exchange(is_owed_, false) && !is_dense && (!is_due || bytes_ >= kMostBytes))
      return false;
    last_taken_ = invocations_;
    return true;
  }
  void Spend(uint64_t bytes) { bytes_ += bytes; }
  // A function must not go unrecorded because its one chosen invocation had no result.
  void NoteEnd(bool has_result) {
    has_any_result_ |= has_result;
    is_owed_ = !has_any_result_;
  }

 private:
  uint64_t invocations_ = 0;
  uint64_t last_taken_ = 0;
  uint64_t bytes_ = 0;
  bool has_any_result_ = false;
  bool is_owed_ = false;
};

struct Definition {
  uint64_t function = 0;
  std::string name;
  std::string callee;
  std::string graph;
  bool is_loop_body = false;
  bool is_ignored = false;
};

// tf.data makes its functions anew for each epoch, and protobuf then writes their maps in another
// order. So this depends on the name, and on which bytes there are, but not on where they are.
uint64_t IdOfFunction(std::string_view name, std::string_view graph) {
  uint64_t id = std::hash<std::string_view>()(name);
  for (const uint64_t byte :
       std::span(reinterpret_cast<const uint8_t*>(graph.data()), graph.size()))
    id += (byte + 1) * (byte + 1) * (byte + 1);
  return id;
}

Definition Define(const abi::DatasetFunction& function) {
  Definition definition{.callee = function.Callee()};
  definition.name = BytesField(definition.callee, abi::field::kName);
  AppendBytesField(definition.graph, abi::field::kGraphLibrary, function.Library());
  definition.function = IdOfFunction(definition.name, definition.graph);
  definition.is_ignored = FetchesFromDevice(definition.name);
  definition.is_loop_body = IsLoopBody(definition.name);
  return definition;
}

class Samples {
 public:
  [[nodiscard]] bool any_is_open() const { return open_count_.load(std::memory_order_relaxed) > 0; }

  [[nodiscard]] bool use_tables() const { return use_tables_; }

  void StartLoop() { room_for_turns_ = kMostBytesOfOneDataset; }

  uint64_t Begin(const abi::DatasetFunction& function, const abi::RawVector& arguments) {
    const auto [definition, is_chosen] = Choose(function);
    if (definition->is_ignored) return 0;
    Orders().dataset_invocations.fetch_add(1, std::memory_order_relaxed);
    if (definition->is_loop_body) RecordLoopTurn(definition->name, arguments);
    if (!is_chosen) return 0;
    DatasetInvocation invocation{.function = definition->function,
                                 .name = definition->name,
                                 .callee = definition->callee,
                                 .graph = definition->graph,
                                 .arguments = abi::KeepTensors(arguments),
                                 .captured = function.CapturedInputs()};
    const std::lock_guard lock(mutex_);
    // The file holds a graph only once, but copying one with large constants takes time.
    constexpr size_t kUsualGraphBytes = 256 << 10;
    schedules_[invocation.function].Spend(
        ByteCount(invocation.arguments) + ByteCount(invocation.captured) +
        (invocation.graph.size() > kUsualGraphBytes ? invocation.graph.size() : 0));
    open_.emplace(++last_sample_, std::move(invocation));
    ++open_count_;
    return last_sample_;
  }

  void End(uint64_t sample, Status status, const abi::RawVector& results) {
    std::unique_lock lock(mutex_);
    auto entry = open_.extract(sample);
    if (!entry) return;
    --open_count_;
    std::erase_if(steps_, [&](const auto& step) { return step.second == sample; });
    // These two only say that the input has ended, or that the iterator was dropped.
    const bool has_result = status.code != Code::kOutOfRange && status.code != Code::kCancelled;
    schedules_[entry.mapped().function].NoteEnd(has_result);
    lock.unlock();
    if (!has_result) return;

    DatasetInvocation& invocation = entry.mapped();
    if (status.ok()) invocation.results = abi::BorrowTensors(results);
    invocation.status = std::move(status);
    lock.lock();
    schedules_[invocation.function].Spend(ByteCount(invocation.results));
    lock.unlock();
    Send(std::move(invocation));
  }

  void AddStep(uint64_t sample, int64_t step) {
    const std::lock_guard lock(mutex_);
    if (open_.contains(sample)) steps_[step] = sample;
  }

  uint64_t SampleOf(int64_t step) {
    const std::lock_guard lock(mutex_);
    const auto found = steps_.find(step);
    return found != steps_.end() ? found->second : 0;
  }

  void AddValue(uint64_t sample, OutsideValue value) {
    const std::lock_guard lock(mutex_);
    const auto found = open_.find(sample);
    if (found == open_.end()) return;
    schedules_[found->second.function].Spend(ByteCount(value.inputs) + ByteCount(value.outputs) +
                                             sizeof(value));
    if (value.op.starts_with("LookupTable")) use_tables_ = true;
    found->second.values.push_back(std::move(value));
  }

 private:
  void RecordLoopTurn(const std::string& function, const abi::RawVector& arguments) {
    if (room_for_turns_ <= 0 || !AnyCallIsOpen()) return;
    OutsideValue turn{OutsideKind::kLoopTurn, function, "ScanDataset"};
    turn.outputs = abi::BorrowTensors(arguments);
    if ((room_for_turns_ -= static_cast<int64_t>(ByteCount(turn.outputs) + sizeof(turn))) > 0)
      Send(ipc::Took{0, std::move(turn)});
  }

  // Says whether this invocation is to be recorded. The definition lasts as long as the function.
  std::pair<const Definition*, bool> Choose(const abi::DatasetFunction& function) {
    const std::weak_ptr<const void> identity = function.identity();
    const std::lock_guard lock(mutex_);
    auto known = definitions_.find(identity);
    if (known == definitions_.end()) {
      if (definitions_.size() > 2 * size_when_swept_) {
        std::erase_if(definitions_, [](const auto& entry) { return entry.first.expired(); });
        size_when_swept_ = definitions_.size();
      }
      known = definitions_.emplace(identity, Define(function)).first;
    }
    return {&known->second, schedules_[known->second.function].TakesNext()};
  }

  std::mutex mutex_;
  std::map<std::weak_ptr<const void>, Definition, std::owner_less<>> definitions_;
  size_t size_when_swept_ = 0;
  std::map<uint64_t, SampleSchedule> schedules_;  // By function.
  std::map<uint64_t, DatasetInvocation> open_;
  std::atomic<int> open_count_{0};
  std::map<int64_t, uint64_t> steps_;
  uint64_t last_sample_ = 0;
  std::atomic<int64_t> room_for_turns_{0};
  std::atomic<bool> use_tables_{false};
};

class Sampler final : public abi::InvocationHandler {
 public:
  uint64_t Begins(const std::optional<abi::DatasetFunction>& function,
                  const abi::RawVector& arguments) noexcept override {
    if (!IsConnected()) return 0;
    uint64_t sample = 0;
    Guarded([&] {
      if (function) sample = PerProcess<Samples>().Begin(*function, arguments);
      // An invocation without a graph tells the replay that some function was not recorded.
      if (!function && Orders().dataset_invocations++ == 0)
        Send(DatasetInvocation{.name = "unknown"});
    });
    return sample;
  }

  void Ends(uint64_t id, const void* status, const abi::RawVector& results) noexcept override {
    Guarded([&] {
      PerProcess<Samples>().End(
          id, ReadStatus(FindHost()->api, static_cast<const abi::TfStatus*>(status)), results);
    });
  }
};

}  // namespace

bool SampleDatasetFunctions() {
  static constinit Sampler sampler;
  return TapDatasetFunctions(sampler);
}

void StartRecordingLoop() noexcept { PerProcess<Samples>().StartLoop(); }

bool AnySampleIsOpen() noexcept { return PerProcess<Samples>().any_is_open(); }

bool SamplesUseTables() noexcept { return PerProcess<Samples>().use_tables(); }

void NoteSampleStep(uint64_t number) noexcept {
  const uint64_t sample = abi::ThisThreadsDatasetWork().sample;
  const auto id = static_cast<int64_t>(number);
  if (sample != 0) Guarded([&] { PerProcess<Samples>().AddStep(sample, id > 0 ? -id : id); });
}

uint64_t SampleOf(const abi::KernelContext& kernel) noexcept {
  return AnySampleIsOpen() ? PerProcess<Samples>().SampleOf(kernel.step_id()) : 0;
}

void AddToSample(uint64_t sample, OutsideValue value) {
  PerProcess<Samples>().AddValue(sample, std::move(value));
}

}  // namespace tfreplay::hook
