// Decides when the hook takes a snapshot of a session's variables, and sends it. A snapshot is
// either for a replay to compare with, or to restore from. No class here is thread-safe.
#pragma once

#include <cstdint>
#include <functional>

#include "hook/open_calls.h"
#include "ipc/hook_messages.h"

namespace tfreplay::hook {

// Says when to take a snapshot to compare. A wrong update stays in its variable, so a few snapshots
// are enough to find it. By default they come after calls 1, 4, 16 and so on, and after each of the
// first 32 calls if the variables are small. Very large ones are read after calls 1, 16, 256 and so
// on.
class CheckSchedule {
 public:
  // Counts a call that wrote variables, and returns whether to read them.
  bool CountCall();
  // Notes that a snapshot of this size was sent. Until then, the snapshot stays due.
  void Checked(uint64_t bytes);

 private:
  uint64_t calls_ = 0;
  uint64_t last_bytes_ = 0;
  bool is_due_ = false;
};

// Whether variables are to be read for comparison at all.
bool ChecksVariables();

// Tracks, for one session, the collector's requests for a snapshot to restore from.
class SnapshotRequests {
 public:
  // True once for each request.
  bool Take();
  static bool AnyWasMade();

 private:
  uint64_t served_ = 0;
};

// Sends one snapshot, in messages of bounded size. Make it before reading the first value. Values
// that were read while another call ran cannot be compared, so they are dropped. In a snapshot to
// restore from, they are sent and marked as raced.
class SnapshotSender {
 public:
  // A caller that knows which calls can change the values may give `is_undisturbed`, which says
  // whether none of those has run so far. Other calls then do no harm.
  SnapshotSender(const void* session, Snapshot::Use use, std::function<bool()> is_undisturbed = {});

  void Add(Snapshot::Entry entry);
  // Sends the remaining entries. Returns false if any were dropped.
  bool Finish();
  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  QuietPeriod quiet_;
  std::function<bool()> is_undisturbed_;
  ipc::StateRead message_;
  uint64_t bytes_ = 0;
  uint64_t sent_bytes_ = 0;
};

}  // namespace tfreplay::hook
