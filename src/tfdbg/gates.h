// Keeps a listener's gates. A gate is the state of one watch, which tells a client whether to send
// that tensor, and whether to wait for a reply. Everything here is thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

class Gates {
 public:
  // Takes a watch key, or "*" for all that have no state of their own. Returns the key in full.
  std::string Set(std::string_view key, GateState state);
  // While this is on, every watch waits for a reply, so that the user can stop at any of them.
  void HoldAll(bool holds);
  // Notes the watches of a client's graph.
  void Learn(const std::vector<WatchKey>& keys);

  [[nodiscard]] bool IsBreakpoint(const WatchKey& key) const;
  // Every key that is known, and what clients are to be told of it.
  [[nodiscard]] std::map<WatchKey, GateState> Wanted() const;
  // Whether any client may have been told to open this gate. TensorFlow logs an error when it is
  // told to close a gate that was never open.
  [[nodiscard]] bool WasOpened(const WatchKey& key) const;
  void NoteOpened(const WatchKey& key);
  // Goes up whenever Wanted() may have changed.
  [[nodiscard]] uint64_t version() const { return version_; }
  // Keys that were set, and that no graph has had.
  [[nodiscard]] std::vector<std::string> Unseen() const;

 private:
  mutable std::mutex mutex_;
  std::map<WatchKey, GateState> chosen_;
  std::set<WatchKey> seen_;
  std::set<WatchKey> opened_;
  GateState others_ = GateState::kDisabled;
  bool holds_all_ = false;
  std::atomic<uint64_t> version_{1};
};

}  // namespace tfreplay
