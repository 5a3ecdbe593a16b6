#include "explain/kernel_log.h"

#include <mutex>

namespace tfreplay {
namespace {

constexpr size_t kMostRuns = 4'000'000;
constexpr size_t kLargestInMemory = 64;

// Fills a log from the taps. Only the runtime that runs the call sends any events.
class KernelLogger final : public ReplayProbe, private TapListener {
 public:
  KernelLogger(KernelLog& log, const fs::path& file)
      : log_(log), file_(OutputFile::Create(file, Overwrite::kAllow)) {}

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
    if (std::holds_alternative<TapBegin>(event)) return TapAnswer{.follows_runs = true};
    if (const auto* kernel = std::get_if<TapKernel>(&event)) return Take(*kernel);
    if (const auto* tensor = std::get_if<TapTensor>(&event)) Take(*tensor);
    if (const auto* run = std::get_if<TapRun>(&event)) Take(*run);
    return std::nullopt;
  }

  TapAnswer Take(const TapKernel& kernel) {
    TapAnswer answer;
    answer.modes[log_.kernels.size()].assign(kernel.outputs,
                                             kernel.on_host ? TapMode::kValue : TapMode::kOff);
    tf::NodeDef node;
    node.ParseFromString(kernel.definition);
    tf::NodeDef& kept = log_.kernels.emplace_back();
    kept.set_name(node.name());
    kept.set_op(node.op());
    kept.mutable_input()->Swap(node.mutable_input());
    log_.used_gpu |= !kernel.on_host;
    return answer;
  }

  void Take(const TapTensor& tapped) {
    const auto run = running_.find(tapped.token);
    const Tensor& tensor = tapped.value;
    if (run == running_.end() || !tensor.has_value()) return;
    std::vector<TappedValue>& outputs = run->second.outputs;
    if (outputs.size() <= tapped.slot) outputs.resize(tapped.slot + 1);
    TappedValue& value = outputs[tapped.slot] = {tensor, tapped.summary, 0, tensor.bytes().size()};
    if (value.size <= kLargestInMemory) return;
    value.tensor = Tensor::Opaque(tensor.dtype(), tensor.shape());
    const auto [entry, is_new] = offsets_.try_emplace({value.summary.hash, value.size}, file_size_);
    value.offset = entry->second;
    if (!is_new) return;
    file_->Append(tensor.bytes());
    file_size_ += value.size;
  }

  void Take(const TapRun& news) {
    if (news.stage == KernelRun::Stage::kBegan) {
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
  const bool has_it =
      slot >= 0 && slot < std::ssize(outputs) && outputs[slot].tensor.dtype() != DType::kInvalid;
  return has_it ? &outputs[slot] : nullptr;
}

Tensor KernelLog::Load(const TappedValue& value) const {
  if (value.tensor.has_value()) return value.tensor;
  char* writable = nullptr;
  Bytes bytes = Bytes::Allocate(value.size, &writable);
  values->ReadInto(value.offset, writable, value.size);
  return {value.tensor.dtype(), value.tensor.shape(), std::move(bytes)};
}

std::unique_ptr<KernelLog> RunTapped(const Experiment& experiment, const CompareOptions& options,
                                     const Setup& setup, const fs::path& file) {
  auto log = std::make_unique<KernelLog>();
  KernelLogger logger(*log, file);
  log->outcome = std::move(RunTrial(experiment, options, setup, &logger).front());
  logger.Finish();
  log->values = InputFile::Open(file);
  return log;
}

}  // namespace tfreplay
