// Finds the members of each run of a collective op in the recordings of a cluster's workers.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "graph/op_table.h"
#include "replay/collective_queues.h"

namespace tfreplay {

// The sources must outlive it. Not thread-safe.
class CollectiveGroups {
 public:
  // Makes a quick pass over each source, and then rewinds it. Of several sources, each has had its
  // own replay, so a group that one of them holds whole is left out.
  explicit CollectiveGroups(const std::vector<Recording*>& sources);

  // Empty at the end.
  CollectiveRun Next();

  // How many collective ops Next has left out so far, as their members could not be lined up.
  [[nodiscard]] uint64_t unmatched() const { return unmatched_; }
  [[nodiscard]] const OpTable& ops() const { return ops_; }
  // The first that the sources have.
  [[nodiscard]] const ProcessBegin& process() const { return process_; }

 private:
  struct Group {
    int64_t size = 0;
    std::set<std::string> devices;

    [[nodiscard]] bool is_whole() const { return std::ssize(devices) >= size; }
  };
  struct Worker {
    Recording* source = nullptr;
    int64_t first_ns = INT64_MAX;
    int64_t last_ns = 0;
    std::map<int64_t, Group> groups;  // By key. In the end, only those that are to be run.
    int job = 0;                      // Workers that ran at the same time have the same.
  };
  using Instance = std::tuple<int, int64_t, int64_t>;  // The job, and the two keys.

  Worker Survey(Recording& source);
  void KeepWholeGroups();
  [[nodiscard]] std::optional<CollectiveMember> MemberIn(Event& event) const;
  void Add(int job, CollectiveMember member);
  void CloseOldest();

  std::deque<Worker> unfinished_;
  OpTable ops_;
  ProcessBegin process_;
  std::map<Instance, CollectiveQueues> open_;
  std::deque<Instance> arrivals_;
  std::deque<CollectiveRun> ready_;
  uint64_t unmatched_ = 0;
};

}  // namespace tfreplay
