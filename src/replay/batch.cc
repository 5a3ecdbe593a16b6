#include "replay/batch.h"

#include <mutex>
#include <thread>

#include "base/clock.h"
#include "replay/option_checks.h"
#include "runtime/installation.h"
#include "serving/prediction_log.h"

namespace tfreplay {
namespace {

class Batch {
 public:
  Batch(const std::vector<fs::path>& sources, const BatchOptions& options) : options_(options) {
    for (const fs::path& source : sources) items_.push_back({source});
  }

  std::vector<BatchItem> Run() {
    {
      std::vector<std::jthread> threads;
      for (size_t i = 0; i < std::min(options_.jobs, items_.size()); ++i)
        threads.emplace_back([this] { Work(); });
    }
    for (const auto& [name, count] : unused_tolerances_) {
      if (count == items_.size())
        throw Error("a tolerance is given for " + name +
                    ", which no call of any source fetches; check the name");
    }
    return std::move(items_);
  }

 private:
  void Work() {
    std::unique_lock lock(mutex_);
    while (next_ < items_.size() && !(options_.replay.fail_fast && has_failed_)) {
      BatchItem& item = items_[next_++];
      lock.unlock();
      ReplayOne(item);
      lock.lock();
      has_failed_ |= item.verdict() >= Verdict::kDiverged;
      ++done_;
      if (options_.on_progress) options_.on_progress(done_);
    }
  }

  void ReplayOne(BatchItem& item) {
    ReplayOptions options = options_.replay;
    options.on_unused_tolerance = [this](const std::string& name) {
      const std::lock_guard lock(mutex_);
      ++unused_tolerances_[name];
    };
    const Clock::time_point start = Clock::now();
    try {
      const ModelOptions model = IsPredictionLog(item.source) ? options_.model : ModelOptions{};
      item.result = Replay(*OpenSource(item.source, model), options);
    } catch (const std::exception& error) {
      item.error = error.what();
    }
    item.seconds = Seconds(Clock::now() - start).count();
  }

  const BatchOptions& options_;
  std::vector<BatchItem> items_;
  std::mutex mutex_;
  size_t next_ = 0;
  size_t done_ = 0;
  bool has_failed_ = false;
  std::map<std::string, size_t> unused_tolerances_;
};

}  // namespace

std::vector<BatchItem> ReplayAll(const std::vector<fs::path>& sources,
                                 const BatchOptions& options) {
  if (options.model.chooses_calls())
    throw Error("the options that choose a model's calls take one model; name it alone");
  CheckOptions(options.replay);
  FindInstallation(options.replay.setup.tensorflow);
  return Batch(sources, options).Run();
}

}  // namespace tfreplay
