#include "explain/kernel_log.h"

#include <sys/socket.h>

#include <mutex>
#include <thread>

#include "base/overloaded.h"

namespace tfreplay {
namespace {

constexpr size_t kMostRuns = 4'000'000;
constexpr size_t kLargestInMemory = 64;

// Fills a log from the workers' taps. Only the call's own worker ever speaks.
class Recorder final : public ReplayProbe {
 public:
  Recorder(KernelLog& log, const fs::path& file)
      : log_(log), file_(OutputFile::Create(file, Overwrite::kAllow)) {}
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() override { Stop(); }

  void Starting(WorkerOptions& worker) override {
    Tap& tap = taps_.emplace_back();
    std::tie(tap.socket, worker_end_) = MakeSocketPair();
    worker.tap_socket = worker_end_.get();
    tap.thread = std::thread([this, socket = tap.socket.get()] { Serve(socket); });
  }

  void Started(const Worker& worker) override {
    worker_end_ = Descriptor();
    log_.op_list = worker.info().op_list;
  }

  void Sending(const RunningCall& /*call*/, ipc::Call& command) override {
    command.is_watched = true;
  }

  void Finish() {
    Stop();
    if (failure_) std::rethrow_exception(failure_);
    std::vector<KernelRun> unfinished;
    for (auto& [token, run] : running_) unfinished.push_back(std::move(run));
    std::ranges::sort(unfinished, {}, &KernelRun::time);
    for (KernelRun& run : unfinished) Append(std::move(run));
    file_->Flush();
  }

 private:
  struct Tap {
    Descriptor socket;
    std::thread thread;
  };

  // What has arrived is still read.
  void Stop() {
    for (Tap& tap : taps_) {
      shutdown(tap.socket.get(), SHUT_RDWR);
      if (tap.thread.joinable()) tap.thread.join();
    }
    taps_.clear();
  }

  void Serve(int socket) {
    ipc::SocketReader reader(socket);
    ipc::SocketWriter writer(socket);
    try {
      while (auto message = reader.Receive<ipc::TapMessage>()) {
        const std::lock_guard lock(mutex_);
        std::visit(
            Overloaded{[&](ipc::TapBegin&) { writer.Send(ipc::TapAnswer{.follows_runs = true}); },
                       [&](ipc::TapKernel& kernel) { writer.Send(Take(kernel)); },
                       [&](ipc::TapTensor& tensor) { Take(tensor); },
                       [&](ipc::TapRun& run) { Take(run); }, [](auto& /*other*/) {}},
            *message);
      }
    } catch (const std::exception&) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
    shutdown(socket, SHUT_RDWR);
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
  Descriptor worker_end_;
  std::deque<Tap> taps_;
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
