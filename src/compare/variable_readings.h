// The values of variables that one recorder read, for as long as they are current. Two recorders
// need not read a variable at the same call.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "compare/diff_judge.h"

namespace tfreplay {

class VariableReadings {
 public:
  void Add(const Snapshot& snapshot);
  // A call has written state, so what was read before it tells nothing of what follows.
  void Expire() { current_.clear(); }
  // Takes the variables that both have read. Those of one name are paired in the order in which
  // they were made, and only if both have as many.
  std::vector<ValuePair> TakePairs(VariableReadings& second);

  // The variables and tables whose latest reading was in no pair.
  [[nodiscard]] uint64_t unpaired() const { return unpaired_.size(); }

 private:
  using Owner = std::pair<CallId, HandleId>;

  std::map<std::string, std::map<Owner, Tensor>> current_;
  std::set<std::pair<std::string, Owner>> unpaired_;
};

}  // namespace tfreplay
