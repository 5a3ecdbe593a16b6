// A Mailbox hands the base's outcomes to the replay that is compared with it. It keeps the base
// from running far ahead, which bounds memory. Thread-safe, for one reader.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>

#include "replay/outcome.h"

namespace tfreplay {

template <typename Letter>
class MailboxOf {
 public:
  // Waits while an earlier outcome is unread, unless the reader wants a later one.
  void Post(CallId ticket, Letter outcome) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
      return is_closed_ || outcomes_.empty() || (wanted_ && !outcomes_.contains(*wanted_));
    });
    if (!is_closed_) outcomes_.emplace(ticket, std::move(outcome));
    changed_.notify_all();
  }

  // Waits for the call's outcome. Returns nothing if the mailbox is closed without it.
  std::optional<Letter> Take(CallId ticket) {
    std::unique_lock lock(mutex_);
    wanted_ = ticket;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_closed_ || outcomes_.contains(ticket); });
    wanted_.reset();
    auto entry = outcomes_.extract(ticket);
    changed_.notify_all();
    return entry ? std::optional(std::move(entry.mapped())) : std::nullopt;
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
    changed_.notify_all();
  }

  [[nodiscard]] bool is_closed() const {
    const std::lock_guard lock(mutex_);
    return is_closed_;
  }

 private:
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<CallId, Letter> outcomes_;
  std::optional<CallId> wanted_;
  bool is_closed_ = false;
};

using Mailbox = MailboxOf<Outcome>;

}  // namespace tfreplay
