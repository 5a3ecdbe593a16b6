// Lines up the parts that a group's devices had in the runs of one collective op.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "proto/graph.pb.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// One device's part in one run.
struct CollectiveMember {
  tf::NodeDef node;
  OutsideValue value;
  int64_t group_size = 0;
  int64_t group_key = 0;
  int64_t instance_key = 0;
};
using CollectiveRun = std::vector<CollectiveMember>;  // In the order of the ranks.

// A function has the same keys in every step, and the workers' recordings may start at different
// steps. So members belong together if they received the same result. Members that agree with no
// peer are lined up by their order, so that a collective that went wrong is still run again.
class CollectiveQueues {
 public:
  // Both append the runs that they complete.
  void Add(CollectiveMember member, std::deque<CollectiveRun>& runs);
  // Returns false if the members could be lined up in neither way.
  [[nodiscard]] bool Close(std::deque<CollectiveRun>& runs);

 private:
  // Sorts as TensorFlow ranks devices: by job, and then by the numbers.
  using Rank = std::vector<std::pair<std::string, uint64_t>>;

  static Rank RankOf(const std::string& device);
  CollectiveRun TakeFronts();

  std::map<Rank, std::deque<CollectiveMember>> queues_;
  int64_t group_size_ = 0;
  bool is_aligned_ = false;  // The queues start after the same run.
};

}  // namespace tfreplay
