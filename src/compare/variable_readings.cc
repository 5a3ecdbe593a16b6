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

void VariableReadings::Forget(const HandlesReleased& released) {
  for (const HandleId handle : released.handles) released_.emplace_back(released.session, handle);
}

void VariableReadings::NoteGivenValues(const CallReader::Call& call) {
  const Request& request = call.begin.request;
  for (const Effects::Write& write : call.effects.writes) {
    if (write.given_feed < 0 || write.given_feed >= std::ssize(request.feeds)) continue;
    for (const HandleId handle : request.feed_handles) {
      const Influence* state = call.session->model.StateOf(handle);
      if (state != nullptr && state->name == call.effects.influences[write.state].name)
        Advance("", {request.session, handle}, request.feeds[write.given_feed]);
    }
  }
}

VariableReadings::Earlier VariableReadings::Advance(const std::string& name, const Owner& owner,
                                                    const Tensor& value) {
  return std::exchange(earlier_[{owner, owner.second == HandleId::kNone ? name : ""}],
                       {value, writes_});
}

void VariableReadings::MovePast(const CallReader::Call& call) {
  writes_ += WritesVariables(call) ? 1 : 0;
  for (const Owner& owner : std::exchange(released_, {})) earlier_.erase({owner, ""});
  NoteGivenValues(call);
  if (current_.empty()) return;
  for (const std::string& name : shared_names_) current_.erase(name);
  const auto changes_reading = [&](const Effects::Write& write) {
    return IsVariableOrTable(call.effects.influences[write.state].kind);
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
      const auto& [their_owner, match] = *other++;
      if (reading.values.size() != match.values.size()) continue;
      for (size_t i = 0; i < reading.values.size(); ++i) {
        const bool is_keys = i + 1 < reading.values.size();
        pairs.push_back({is_keys ? name + " keys" : name, reading.values[i], match.values[i]});
      }
      if (reading.values.size() == 1) {
        const Earlier ours = Advance(name, owner, reading.values[0]);
        pairs.back().start = {ours.value, second.Advance(name, their_owner, match.values[0]).value,
                              writes_ - ours.writes};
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
