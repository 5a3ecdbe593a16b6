#include "replay/batch.h"

#include <mutex>
#include <thread>

#include "base/clock.h"
#include "replay/collective_check.h"
#include "replay/coverage.h"
#include "replay/option_checks.h"
#include "replay/probe.h"
#include "replay/survey.h"
#include "replay/tolerances.h"
#include "runtime/worker_launchers.h"
#include "serving/prediction_log.h"

namespace tfreplay {
namespace {

std::unique_ptr<Recording> Open(const fs::path& source, const BatchOptions& options) {
  return OpenSource(source, IsPredictionLog(source) ? options.model : ModelOptions{});
}

std::set<std::string> OutputNamesIn(const fs::path& source, const BatchOptions& options) {
  return OutputNamesOf(*Open(source, options));
}

std::set<std::string> OutputNamesOfAll(const std::vector<fs::path>& sources,
                                       const BatchOptions& options) {
  std::set<std::string> outputs;
  for (const fs::path& source : sources) {
    try {
      outputs.merge(OutputNamesIn(source, options));
    } catch (const std::exception&) {
      continue;  // Its replay will report the error.
    }
  }
  return outputs;
}

// Finds a misspelt output name before any replay. It stops reading once it has seen every name.
void CheckOutputNamesOfAll(const std::vector<fs::path>& sources, const BatchOptions& options) {
  std::set<std::string> outputs;
  for (const fs::path& source : sources) {
    if (UnusedTolerances(options.replay, outputs).empty()) return;
    try {
      outputs.merge(OutputNamesIn(source, options));
    } catch (const std::exception&) {
      return;  // This source may have the name. Its replay will report the error.
    }
  }
  CheckOutputNames(options.replay, outputs);
}

class BatchRunner {
 public:
  BatchRunner(const std::vector<fs::path>& sources, const BatchOptions& options, Launcher& launcher)
      : options_(options), launcher_(launcher) {
    for (const fs::path& source : sources) items_.push_back({source});
  }

  std::vector<BatchItem> Run() {
    {
      std::vector<std::jthread> threads;
      for (size_t i = 0; i < std::min(options_.jobs, items_.size()); ++i)
        threads.emplace_back([this] { Work(); });
    }
    CheckCollectivesTogether();
    return std::move(items_);
  }

 private:
  // Adds the rules that are stored beside the item's source, and notes them in the item.
  ReplayOptions OptionsFor(BatchItem& item) const {
    ReplayOptions options = options_.replay;
    options.on_unused_tolerance = [](const std::string&) {};  // Another source fetches it.
    item.rules = ApplyRulesBeside(
        item.source, [&] { return OutputNamesIn(item.source, options_); }, options);
    return options;
  }

  // The outcome goes to the first of the workers.
  void CheckCollectivesTogether() {
    std::vector<BatchItem*> workers;
    for (BatchItem& item : items_) {
      if (item.result && TookCollectives(*item.result)) workers.push_back(&item);
    }
    if (workers.size() < 2 || options_.replay.calls != CallRange{}) return;
    ReplayResult& first = workers.front()->result.value();
    try {
      const uint64_t own_runs = first.rerun_collectives;
      CheckCollectivesOf(workers, first);
      if (first.rerun_collectives == own_runs)
        first.notes.emplace_back(
            "these recordings are not all the workers of one run, so their collectives were not "
            "run again");
    } catch (const std::exception& error) {
      AddUnchecked(first.coverage,
                   {FindingCode::kCallNotRun, 1, false,
                    std::string("the collectives could not be run again: ") + error.what()});
      SettleVerdict(options_.replay.accept, first);
    }
  }

  void CheckCollectivesOf(const std::vector<BatchItem*>& workers, ReplayResult& result) {
    std::vector<std::unique_ptr<Recording>> opened;
    std::vector<Recording*> sources;
    sources.reserve(workers.size());
    for (const BatchItem* worker : workers)
      sources.push_back(opened.emplace_back(Open(worker->source, options_)).get());
    CheckCollectives(sources, OptionsFor(*workers.front()), launcher_, result);
  }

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
    const Clock::time_point start = Clock::now();
    try {
      const ReplayOptions options = OptionsFor(item);
      item.result = Replay(*Open(item.source, options_), options, launcher_, nullptr);
    } catch (const std::exception& error) {
      item.error = error.what();
    }
    item.seconds = Seconds(Clock::now() - start).count();
  }

  const BatchOptions& options_;
  Launcher& launcher_;
  std::vector<BatchItem> items_;
  std::mutex mutex_;
  size_t next_ = 0;
  size_t done_ = 0;
  bool has_failed_ = false;
};

}  // namespace

std::vector<BatchItem> ReplayAll(const std::vector<fs::path>& sources, BatchOptions options) {
  if (options.model.chooses_calls())
    throw Error("the options that choose a model's calls take one model; name it alone");
  CheckOptions(options.replay);
  Launchers launchers;
  launchers.installations.Find(options.replay.setup.tensorflow);
  SeparatePatterns(options.replay.tolerance_by_output, options.replay.tolerance_by_pattern,
                   [&] { return OutputNamesOfAll(sources, options); });
  CheckOutputNamesOfAll(sources, options);
  return BatchRunner(sources, options, launchers.warm).Run();
}

}  // namespace tfreplay
