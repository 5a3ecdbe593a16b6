#include "tfdbg/gates.h"

#include <map>
#include <mutex>
#include <utility>
#include "tfdbg/events.h"

namespace tfreplay {

std::string Gates::Set(std::string_view key, GateState state) {
  const std::lock_guard lock(mutex_);
  ++version_;
  (key == "*" ? others_ : chosen_[ParseWatchKey(key)]) = state;
  return key == "*" ? "*" : ParseWatchKey(key).ToString();
}

void Gates::HoldAll(bool holds) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(holds_all_, holds) != holds) ++version_;
}

void Gates::Learn(const std::vector<WatchKey>& keys) {
  const std::lock_guard lock(mutex_);
  const size_t before = seen_.size();
  seen_.insert(keys.begin(), keys.end());
  if (seen_.size() > before) ++version_;
}

bool Gates::IsBreakpoint(const WatchKey& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = chosen_.find(key);
  return (found != chosen_.end() ? found->second : others_) == GateState::kReadWrite;
}

std::map<WatchKey, GateState> Gates::Wanted() const {
  const std::lock_guard lock(mutex_);
  std::map<WatchKey, GateState> wanted = chosen_;
  for (const WatchKey& key : seen_) wanted.emplace(key, others_);
  for (auto& [key, state] : wanted) state = holds_all_ ? GateState::kReadWrite : state;
  return wanted;
}

bool Gates::WasOpened(const WatchKey& key) const {
  const std::lock_guard lock(mutex_);
  return opened_.contains(key);
}

void Gates::NoteOpened(const WatchKey& key) {
  const std::lock_guard lock(mutex_);
  opened_.insert(key);
}

std::vector<std::string> Gates::Unseen() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> unseen;
  for (const auto& [key, state] : chosen_) {
    if (!seen_.contains(key)) unseen.push_back(key.ToString());
  }
  return unseen;
}

}  // namespace tfreplay
