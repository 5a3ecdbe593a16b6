#include "worker/burst.h"

#include <algorithm>
#include <functional>
#include <latch>
#include <mutex>
#include <thread>
#include "base/clock.h"

namespace tfreplay::worker {

RuntimeReply RunBurst(const Burst& burst, const std::function<RuntimeReply()>& run) {
  std::mutex mutex;
  RuntimeReply result;
  std::vector<int64_t> run_ns;
  int64_t first_start = INT64_MAX;
  int64_t last_end = 0;
  std::latch ready(burst.threads);

  const auto loop = [&] {
    ready.arrive_and_wait();
    const int64_t start = MonotonicNs();
    for (uint32_t count = 1;; ++count) {
      RuntimeReply reply = run();
      const int64_t end = MonotonicNs();
      // Held through the next run, they would add to its peak.
      if (!burst.keeps_outputs) reply.response.outputs.clear();
      const std::lock_guard lock(mutex);
      first_start = std::min(first_start, start);
      last_end = std::max(last_end, end);
      run_ns.push_back(reply.duration_ns);
      if (result.response.status.ok()) result = std::move(reply);
      if (!result.response.status.ok() || count >= burst.most_runs ||
          end - start >= burst.longest_ns)
        return;
    }
  };
  std::vector<std::jthread> others;
  while (others.size() + 1 < burst.threads) others.emplace_back(loop);
  loop();
  others.clear();

  result.run_ns = std::move(run_ns);
  result.duration_ns = last_end - first_start;
  result.start_ns = first_start + EpochOffsetNs();
  return result;
}

}  // namespace tfreplay::worker
