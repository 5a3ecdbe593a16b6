// Finds the members of each run of a collective op in the recordings of a cluster's workers.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "graph/op_table.h"
#include "proto/graph.pb.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// One device's part in one run of a collective.
struct CollectiveMember {
  tf::NodeDef node;
  OutsideValue value;
  int64_t group_size = 0;
  int64_t group_key = 0;
  int64_t instance_key = 0;
};

// The sources must outlive it. Not thread-safe.
class CollectiveGroups {
 public:
  // Makes a quick pass over each source, and then rewinds it.
  explicit CollectiveGroups(std::vector<Recording*> sources);

  // All the members of the next run, in the order of their ranks. Empty at the end.
  std::vector<CollectiveMember> Next();

  [[nodiscard]] const OpTable& ops() const { return ops_; }
  // The first that the sources have.
  [[nodiscard]] const ProcessBegin& process() const { return process_; }

 private:
  // Sorts as TensorFlow ranks devices: by job, and then by the numbers.
  using Rank = std::vector<std::pair<std::string, uint64_t>>;
  // The keys, and a hash of a result that all members share. A function uses the same keys in every
  // step, and so does another run of the program.
  using RunKey = std::tuple<int64_t, int64_t, size_t>;

  [[nodiscard]] std::optional<CollectiveMember> MemberIn(Event& event) const;
  std::optional<CollectiveMember> NextMemberOf(Recording& source) const;
  std::vector<CollectiveMember> Add(CollectiveMember member);

  std::deque<Recording*> unfinished_;
  OpTable ops_;
  ProcessBegin process_;
  std::map<int64_t, std::set<std::string>> devices_;  // By the group's key.
  std::map<RunKey, std::map<Rank, std::deque<CollectiveMember>>> waiting_;
  std::deque<RunKey> arrivals_;
};

}  // namespace tfreplay
