#include "replay/collective_queues.h"

#include <algorithm>

#include "base/text.h"
#include "core/op_names.h"

namespace tfreplay {

CollectiveQueues::Rank CollectiveQueues::RankOf(const std::string& device) {
  Rank rank;
  for (const std::string& part : Split(device, '/')) {
    const size_t colon = part.rfind(':');
    const auto number = ParseNumber<uint64_t>(part.substr(colon + 1));
    rank.emplace_back(number ? part.substr(0, colon) : part, number.value_or(0));
  }
  return rank;
}

CollectiveRun CollectiveQueues::TakeFronts() {
  CollectiveRun run;
  for (auto& [rank, queue] : queues_) {
    run.push_back(std::move(queue.front()));
    queue.pop_front();
  }
  return run;
}

void CollectiveQueues::Add(CollectiveMember member, std::deque<CollectiveRun>& runs) {
  constexpr size_t kLongestQueue = 256;
  group_size_ = member.group_size;
  const Tensor result = member.value.outputs.front();
  const bool shares_result = !IsOneOf(member.node.op(), {"CollectiveAllToAll"});
  auto& own = queues_[RankOf(member.node.device())];
  own.push_back(std::move(member));
  if (own.size() > kLongestQueue) {
    own.pop_front();
    is_aligned_ = false;
  }
  if (std::ssize(queues_) != group_size_) return;

  std::vector<ptrdiff_t> earlier;
  for (const auto& [rank, queue] : queues_) {
    const auto peer = std::ranges::find_if(queue, [&](const CollectiveMember& one) {
      return !shares_result || one.value.outputs.front().bytes() == result.bytes();
    });
    if (peer == queue.end()) return;
    earlier.push_back(peer - queue.begin());
  }
  // What a recording has beyond the others is from before those began.
  const ptrdiff_t common = std::ranges::min(earlier);
  for (size_t i = 0; auto& [rank, queue] : queues_)
    queue.erase(queue.begin(), queue.begin() + earlier[i++] - common);
  for (ptrdiff_t i = 0; i <= common; ++i) runs.push_back(TakeFronts());
  is_aligned_ = true;
}

bool CollectiveQueues::Close(std::deque<CollectiveRun>& runs) {
  if (std::ssize(queues_) != group_size_) return true;
  const auto [fewest, most] = std::ranges::minmax_element(
      queues_, {}, [](const auto& entry) { return entry.second.size(); });
  if (!is_aligned_ && fewest->second.size() != most->second.size()) return false;
  while (!fewest->second.empty()) runs.push_back(TakeFronts());
  return true;
}

}  // namespace tfreplay
