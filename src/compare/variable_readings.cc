#include "compare/variable_readings.h"

#include <algorithm>

namespace tfreplay {

void VariableReadings::Add(const Snapshot& snapshot) {
  if (snapshot.raced) return;
  for (const Snapshot::Entry& entry : snapshot.entries) {
    const Owner owner{snapshot.session, entry.handle};
    unpaired_.emplace(entry.name, owner);
    if (first_owners_.emplace(entry.name, owner).first->second != owner)
      shared_names_.insert(entry.name);
    if (entry.values.size() == 1) current_[entry.name][owner] = entry.values.front();
  }
}

void VariableReadings::MovePast(const CallReader::Call& call) {
  if (current_.empty()) return;
  for (const std::string& name : shared_names_) current_.erase(name);
  if (!WritesVariables(call)) return;
  const Request& request = call.begin.request;
  std::erase_if(current_, [&](const auto& entry) {
    const auto [session, handle] = entry.second.begin()->first;
    return session == request.session &&
           (handle == HandleId::kNone || std::ranges::count(request.feed_handles, handle) > 0);
  });
}

std::vector<ValuePair> VariableReadings::TakePairs(VariableReadings& second) {
  std::vector<ValuePair> pairs;
  for (auto own = current_.begin(); own != current_.end();) {
    const auto& [name, values] = *own;
    const auto theirs = second.current_.find(name);
    if (theirs == second.current_.end() || theirs->second.size() != values.size()) {
      ++own;
      continue;
    }
    for (auto other = theirs->second.begin(); const auto& [owner, value] : values) {
      pairs.push_back({name, value, other->second});
      unpaired_.erase({name, owner});
      second.unpaired_.erase({name, other++->first});
    }
    second.current_.erase(theirs);
    own = current_.erase(own);
  }
  return pairs;
}

}  // namespace tfreplay
