// Counts which dataset functions were checked by their sampled invocations. A function that was not
// is unchecked work only if the replay relied on the sample, as when recorded elements stood in.
// Where every pipeline ran again, its elements have checked its functions.
#pragma once

#include <map>
#include <string>

#include "graph/graph.h"
#include "replay/findings.h"

namespace tfreplay {

// Not thread-safe.
class DatasetLedger {
 public:
  struct Function {
    std::string label;
    uint64_t checked_invocations = 0;
    std::string obstacle;      // Why the first invocation that was not checked was not.
    bool is_in_doubt = false;  // An invocation differed, for a reason that may be ours.
    bool writes = false;       // It prints or writes, which only its invocations show.

    void NoteUnchecked(const std::string& why) {
      if (obstacle.empty()) obstacle = why;
    }
  };

  // The reference lasts as long as the ledger.
  Function& Of(const DatasetInvocation& invocation);
  // For each graph or eager op of a process whose invocations were not recorded. `whole` must have
  // its functions.
  void NoteUnsampled(const std::string& graph, const Graph& whole);
  // What went into a dataset at this node is not bit for bit the recorded tensor, and could not be
  // compared with it: there is only a digest, or the node has another name now.
  void NoteChangedInput(const std::string& node) { changed_inputs_.insert(node); }
  void AddInvocations(uint64_t count) { invocations_ += count; }

  void NoteReliance() { is_relied_on_ = true; }
  [[nodiscard]] bool is_relied_on() const { return is_relied_on_; }
  [[nodiscard]] bool has_functions() const { return has_functions_; }
  [[nodiscard]] bool has_lookups() const { return has_lookups_; }
  void ExpectFunctions() { has_functions_ = true; }

  void Report(Findings& findings, Coverage& coverage) const;

 private:
  std::map<std::pair<ProcessId, uint64_t>, Function> functions_;
  std::set<std::string> unsampled_;
  std::set<std::string> changed_inputs_;
  uint64_t invocations_ = 0;
  bool is_relied_on_ = false;
  bool has_functions_ = false;
  bool has_lookups_ = false;
};

}  // namespace tfreplay
