#include "explain/kernel_log.h"

#include <mutex>

#include "core/op_names.h"
#include "graph/op_table.h"

namespace tfreplay {
namespace {

constexpr size_t kMostRuns = 4'000'000;
constexpr size_t kLargestInMemory = 64;

// The dataflow finds its way without these, and in a loop they are most of the kernels.
bool OnlySteers(const tf::NodeDef& kernel) {
  return IsOneOf(kernel.op(), {"Switch", "Merge", "NextIteration", "Exit", "NoOp"}) ||
         (kernel.op() == "Identity" && kernel.name().starts_with("Func/"));
}

// Fills a log from the taps. Only the runtime that runs the call sends any events.
class KernelLogger final : public ReplayProbe, private TapListener {
 public:
  KernelLogger(KernelLog& log, const fs::path& file, const Tapping& tapping)
      : log_(log), tapping_(tapping), file_(OutputFile::Create(file, Overwrite::kAllow)) {}

  void Starting(Launch& launch) override { launch.taps = this; }
  void Started(const Runtime& runtime) override { log_.op_list = runtime.info().op_list; }

  void Sending(const RunningCall& /*call*/, RuntimeCall& command) override {
    command.is_watched = true;
  }

  // After the runtimes have been destroyed.
  void Finish() {
    if (failure_) std::rethrow_exception(failure_);
    std::vector<KernelRun> unfinished;
    for (auto& [token, run] : running_) unfinished.push_back(std::move(run));
    std::ranges::sort(unfinished, {}, &KernelRun::time);
    for (KernelRun& run : unfinished) Append(std::move(run));
    file_->Flush();
  }

 private:
  void OnEnd(const std::exception_ptr& failure) override {
    const std::lock_guard lock(mutex_);
    if (failure) failure_ = failure;
  }

  std::optional<TapAnswer> OnEvent(TapEvent& event) override {
    const std::lock_guard lock(mutex_);
    if (std::holds_alternative<TapBegin>(event))
      return TapAnswer{.follows_runs = true, .may_batch = !tapping_.may_die};
    if (const auto* kernel = std::get_if<TapKernel>(&event)) return Take(*kernel);
    if (const auto* tensor = std::get_if<TapTensor>(&event)) {
      const std::optional<Tensor> patch = tensor->waits ? PatchFor(*tensor) : std::nullopt;
      Take(patch ? TapTensor{.slot = tensor->slot,
                             .summary = SummaryOf(*patch),
                             .value = *patch,
                             .token = tensor->token}
                 : *tensor);
      if (tensor->waits) return TapAnswer{.replacement = patch};
    }
    if (const auto* run = std::get_if<TapRun>(&event)) Take(*run);
    return std::nullopt;
  }

  TapAnswer Take(const TapKernel& kernel) {
    tf::NodeDef node;
    node.ParseFromString(kernel.definition);
    TapAnswer answer{.ignores_kernel = OnlySteers(node)};
    const auto patch = tapping_.patches.lower_bound({node.name(), 0, INT64_MIN, 0, 0});
    const bool is_patched =
        patch != tapping_.patches.end() && std::get<0>(patch->first) == node.name();
    const tf::AttrValue* loop = FindAttr(node, "frame_name");
    const bool has_values = kernel.shows_values && !answer.ignores_kernel && loop == nullptr;
    answer.modes[log_.kernels.size()].assign(kernel.outputs, !has_values  ? TapMode::kOff
                                                             : is_patched ? TapMode::kBreak
                                                                          : TapMode::kValue);
    if (loop != nullptr) entered_loops_[log_.kernels.size()] = loop->s();
    tf::NodeDef& kept = log_.kernels.emplace_back();
    kept.set_name(node.name());
    kept.set_op(node.op());
    kept.mutable_input()->Swap(node.mutable_input());
    log_.hid_values |= !kernel.shows_values;
    return answer;
  }

  std::optional<Tensor> PatchFor(const TapTensor& tapped) {
    const auto found = running_.find(tapped.token);
    if (found == running_.end()) return std::nullopt;
    const KernelRun& run = found->second;
    const int earlier =
        patched_runs_[{run.kernel->name(), run.frame, run.iteration, tapped.slot}]++;
    const auto patch =
        tapping_.patches.find({run.kernel->name(), run.frame, run.iteration, earlier, tapped.slot});
    return patch != tapping_.patches.end() ? std::optional(patch->second) : std::nullopt;
  }

  void Take(const TapTensor& tapped) {
    const auto run = running_.find(tapped.token);
    const Tensor& tensor = tapped.value;
    if (run == running_.end() || !tensor.has_value()) return;
    std::vector<TappedValue>& outputs = run->second.outputs;
    if (outputs.size() <= tapped.slot) outputs.resize(tapped.slot + 1);
    const auto type = log_.types
                          .try_emplace({tensor.dtype(), tensor.shape()},
                                       Tensor::Opaque(tensor.dtype(), tensor.shape()))
                          .first;
    TappedValue& value = outputs[tapped.slot] = {&type->second, tapped.summary.hash,
                                                 log_.small_values.size(), tensor.bytes().size()};
    if (value.size <= kLargestInMemory) return void(log_.small_values += tensor.bytes());
    const auto [entry, is_new] = offsets_.try_emplace({value.hash, value.size}, file_size_);
    value.offset = entry->second;
    if (!is_new) return;
    file_->Append(tensor.bytes());
    file_size_ += value.size;
  }

  void Take(const TapRun& news) {
    if (news.stage == KernelRun::Stage::kBegan) {
      if (const auto loop = entered_loops_.find(news.kernel); loop != entered_loops_.end())
        return log_.frames.NoteEntry(loop->second, {news.frame, news.iteration});
      log_.is_cut_short |= log_.runs.size() >= kMostRuns;
      if (!log_.is_cut_short)
        running_[news.token] = {&log_.kernels.at(news.kernel), news.frame, news.iteration,
                                ++begun_};
    } else if (auto run = running_.extract(news.token)) {
      run.mapped().stage = news.stage;
      run.mapped().code = news.code;
      Append(std::move(run.mapped()));
    }
  }

  void Append(KernelRun run) {
    run.time = std::ssize(log_.runs);
    log_.runs.push_back(std::move(run));
  }

  KernelLog& log_;
  const Tapping& tapping_;
  std::unordered_map<uint32_t, std::string> entered_loops_;  // By Enter kernel.
  std::map<std::tuple<std::string, uint64_t, int64_t, uint32_t>, int> patched_runs_;
  std::unique_ptr<OutputFile> file_;
  uint64_t file_size_ = 0;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> offsets_;
  std::unordered_map<uint64_t, KernelRun> running_;
  int64_t begun_ = 0;
  std::exception_ptr failure_;
  std::mutex mutex_;
};

}  // namespace

const TappedValue* KernelRun::OutputAt(int slot) const {
  const bool has_it = slot >= 0 && slot < std::ssize(outputs) && outputs[slot].type != nullptr;
  return has_it ? &outputs[slot] : nullptr;
}

Tensor KernelLog::Load(const TappedValue& value) const {
  char* writable = nullptr;
  Bytes bytes = Bytes::Allocate(value.size, &writable);
  if (value.size <= kLargestInMemory) {
    small_values.copy(writable, value.size, value.offset);
  } else {
    values->ReadInto(value.offset, writable, value.size);
  }
  return {value.type->dtype(), value.type->shape(), std::move(bytes)};
}

void AddPatches(const KernelLog& log, const std::map<const KernelRun*, Tensor>& replacements,
                int slot, Patches& patches) {
  if (replacements.empty()) return;
  const std::string& name = replacements.begin()->first->kernel->name();
  std::map<std::pair<uint64_t, int64_t>, int> counts;
  for (const KernelRun& run : log.runs) {
    if (run.kernel->name() != name || run.OutputAt(slot) == nullptr) continue;
    const int earlier = counts[{run.frame, run.iteration}]++;
    if (const auto value = replacements.find(&run); value != replacements.end())
      patches[{name, run.frame, run.iteration, earlier, slot}] = value->second;
  }
}

std::unique_ptr<KernelLog> RunTapped(const Experiment& experiment, const CompareOptions& options,
                                     const Setup& setup, const fs::path& file,
                                     const Tapping& tapping) {
  auto log = std::make_unique<KernelLog>();
  KernelLogger logger(*log, file, tapping);
  log->outcome = std::move(RunTrial(experiment, options, setup, &logger).front());
  logger.Finish();
  log->values = InputFile::Open(file);
  return log;
}

}  // namespace tfreplay
