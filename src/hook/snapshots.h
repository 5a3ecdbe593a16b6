// When to read a session's state, and how to send it.
#pragma once

#include <cstdint>

#include "hook/open_calls.h"
#include "ipc/hook_messages.h"

namespace tfreplay::hook {

// A wrong update stays in its variable, so a few looks find it. By default they come after calls 1,
// 4, 16 and so on, and after each of the first calls while the variables are small.
class CheckSchedule {
 public:
  // Counts a call that wrote variables, and returns whether to read them.
  bool CountCall();
  void Checked(uint64_t bytes);

 private:
  uint64_t calls_ = 0;
  uint64_t last_bytes_ = 0;
  bool is_due_ = false;
};

// Whether variables are to be read for comparison at all.
bool ChecksVariables();

// One session's view of the collector's requests for all of its state.
class SnapshotRequests {
 public:
  // True once for each request.
  bool Take();

 private:
  uint64_t served_ = 0;
};

// Sends entries in messages of bounded size. What was read while another call ran cannot be
// compared, and is dropped unless it is to be restored.
class SnapshotSender {
 public:
  SnapshotSender(const void* session, Snapshot::Use use);

  void Add(Snapshot::Entry entry);
  // Returns whether all was sent.
  bool Finish();
  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  QuietPeriod quiet_;
  ipc::StateRead message_;
  uint64_t bytes_ = 0;
  uint64_t sent_bytes_ = 0;
};

}  // namespace tfreplay::hook
