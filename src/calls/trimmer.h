// Passes on part of a stream, so that the part still replays. It decides as events come, which
// serves a recording in progress as well as a file.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "calls/event_sink.h"
#include "calls/footprints.h"

namespace tfreplay {

enum class Keep {
  kAll,
  kTraces,     // Only if it writes variables, or more.
  kStructure,  // Only if no snapshot or recorded value can stand in for it.
  kNothing,
  kNothingMore,  // Neither this call nor any later one.
};

// Once a write to a session's variables is left out, all but its structure is too, until a snapshot
// to restore has come.
class Trimmer : public EventSink {
 public:
  using Policy = std::function<Keep(const CallBegin&)>;

  Trimmer(EventSink& sink, Policy policy) : sink_(sink), policy_(std::move(policy)) {}

  void SetPolicy(Policy policy) { policy_ = std::move(policy); }
  void Write(const Event& event) override;
  void Flush() override { sink_.Flush(); }

  // Of the calls that were passed on: those that the policy wanted for their own sake, and the
  // rest.
  [[nodiscard]] uint64_t wanted_calls() const { return wanted_calls_; }
  [[nodiscard]] uint64_t other_calls() const { return other_calls_; }
  // The earliest that was passed on and has not ended, or kNone.
  [[nodiscard]] CallId oldest_open_call() const {
    return open_.empty() ? CallId::kNone : open_.begin()->first;
  }

 private:
  struct Session {
    bool is_stale = false;
    bool is_restoring = false;  // More of a snapshot may follow.
    std::optional<CallsLeftOut> unannounced;
  };
  struct OpenCall {
    CallId session;
    HandleMaker maker;
  };

  bool Takes(const CallBegin& call);
  bool Takes(const CallEnd& end);
  bool Takes(const ValueTaken& taken) const;
  bool Takes(const CallsLeftOut& left_out);
  bool Takes(const FileSeen& file);
  bool Takes(const FileContent& content);
  bool Takes(const SessionDeleted& deleted);
  bool Takes(const HandlesReleased& released);
  bool Takes(const Snapshot& snapshot);
  template <typename Other>
  bool Takes(const Other& /*event*/) const {
    return true;
  }

  void Announce(Session& session);
  [[nodiscard]] bool is_over() const { return has_ended_ && open_.empty(); }

  EventSink& sink_;
  Policy policy_;
  FootprintFinder footprints_;
  std::map<CallId, Session> sessions_;
  std::map<CallId, OpenCall> open_;
  std::set<uint64_t> unhashed_files_;
  uint64_t wanted_calls_ = 0;
  uint64_t other_calls_ = 0;
  bool has_ended_ = false;
  bool lacks_file_writes_ = false;
};

}  // namespace tfreplay
