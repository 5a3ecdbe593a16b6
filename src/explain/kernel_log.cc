#include "explain/kernel_log.h"

#include <mutex>

#include "debug/tap_socket.h"

namespace tfreplay {
namespace {

constexpr size_t kMostRuns = 4'000'000;
constexpr size_t kLargestInMemory = 64;

// Fills a log from the workers' taps. Only the call's own worker ever speaks.
class Recorder final : public ReplayProbe {
 public:
  Recorder(KernelLog& log, const fs::path& file)
      : log_(log), file_(OutputFile::Create(file, Overwrite::kAllow)) {}

  void Starting(WorkerOptions& worker) override {
    const TapSocket& tap =
        taps_.emplace_back([this](ipc::TapMessage& message) { return Dispatch(message); },
                           [this](const std::exception_ptr& failure) {
                             const std::lock_guard lock(mutex_);
                             if (failure) failure_ = failure;
                           });
    worker.tap_socket = tap.worker_end();
  }

  void Started(const Worker& worker) override {
    taps_.back().Started();
    log_.op_list = worker.info().op_list;
  }

  void Sending(const RunningCall& /*call*/, ipc::Call& command) override {
    command.is_watched = true;
  }

  void Finish() {
    taps_.clear();
    if (failure_) std::rethrow_exception(failure_);
    std::vector<KernelRun> unfinished;
    for (auto& [token, run] : running_) unfinished.push_back(std::move(run));
    std::ranges::sort(unfinished, {}, &KernelRun::time);
    for (KernelRun& run : unfinished) Append(std::move(run));
    file_->Flush();
  }

 private:
  std::optional<ipc::TapAnswer> Dispatch(const ipc::TapMessage& message) {
    const std::lock_guard lock(mutex_);
    if (std::holds_alternative<ipc::TapBegin>(message)) return ipc::TapAnswer{.follows_runs = true};
    if (const auto* kernel = std::get_if<ipc::TapKernel>(&message)) return Take(*kernel);
    if (const auto* tensor = std::get_if<ipc::TapTensor>(&message)) Take(*tensor);
    if (const auto* run = std::get_if<ipc::TapRun>(&message)) Take(*run);
    return std::nullopt;
  }

  ipc::TapAnswer Take(const ipc::TapKernel& kernel) {
    ipc::TapAnswer answer;
    answer.modes[log_.kernels.size()].assign(
        kernel.outputs, kernel.on_host ? ipc::TapMode::kValue : ipc::TapMode::kOff);
    tf::NodeDef node;
    node.ParseFromString(kernel.definition);
    tf::NodeDef& kept = log_.kernels.emplace_back();
    kept.set_name(node.name());
    kept.set_op(node.op());
    kept.mutable_input()->Swap(node.mutable_input());
    log_.used_gpu |= !kernel.on_host;
    return answer;
  }

  void Take(const ipc::TapTensor& tapped) {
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

  void Take(const ipc::TapRun& news) {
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
  std::deque<TapSocket> taps_;  // Last, as their threads use the others.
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

std::unique_ptr<KernelLog> RunTapped(const Experiment& experiment, const ReplayOptions& options,
                                     const Setup& setup, const fs::path& file) {
  auto log = std::make_unique<KernelLog>();
  Recorder recorder(*log, file);
  log->outcome = std::move(RunTrial(experiment, options, setup, &recorder).front());
  recorder.Finish();
  log->values = InputFile::Open(file);
  return log;
}

}  // namespace tfreplay
