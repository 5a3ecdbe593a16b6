#include "compare/variable_readings.h"

#include <algorithm>

#include "tensor/table_entries.h"

namespace tfreplay {

void VariableReadings::Add(const Snapshot& snapshot) {
  if (snapshot.raced) return;
  for (const Snapshot::Entry& entry : snapshot.entries) {
    const Owner owner{snapshot.session, entry.handle};
    if (first_owners_.emplace(entry.name, owner).first->second != owner)
      shared_names_.insert(entry.name);
    current_[entry.name][owner] = {SortedByKey(entry.values),
                                   omissions_.StateOf(snapshot.session, entry)};
  }
}

void VariableReadings::MovePast(const CallReader::Call& call) {
  if (current_.empty()) return;
  for (const std::string& name : shared_names_) current_.erase(name);
  const auto changes_reading = [&](const Effects::Write& write) {
    return call.effects.influences[write.state].kind <= Influence::Kind::kMutableTable;
  };
  if (std::ranges::none_of(call.effects.writes, changes_reading)) return;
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
    for (auto other = theirs->second.begin(); const auto& [owner, reading] : values) {
      const Reading& match = other++->second;
      if (reading.values.size() != match.values.size()) continue;
      for (size_t i = 0; i < reading.values.size(); ++i) {
        const bool is_keys = i + 1 < reading.values.size();
        pairs.push_back({is_keys ? name + " keys" : name, reading.values[i], match.values[i]});
      }
      omissions_.NoteCompared(reading.state.get());
      second.omissions_.NoteCompared(match.state.get());
    }
    second.current_.erase(theirs);
    own = current_.erase(own);
  }
  return pairs;
}

}  // namespace tfreplay
