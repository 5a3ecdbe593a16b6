// Passes on part of a stream, in such a way that the part still replays. It decides on each event
// as it comes, so it serves a recording in progress as well as a file.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "calls/event_sink.h"
#include "calls/footprints.h"
#include "calls/held_invocations.h"

namespace tfreplay {

// What a policy wants done with one call, in order from the most kept to the least.
enum class Keep {
  kAll,
  kTraces,     // Keep it only if it writes variables, or if kStructure would.
  kStructure,  // Keep it only if no snapshot or recorded value can replace it.
  kNothing,
  kNothingMore,  // Neither this call nor any later one.
};

// Once a write to a session's variables is left out, the session is stale. Its calls are then kept
// at most as kStructure, until a snapshot to restore from has come. The sink must outlive the
// trimmer.
class Trimmer : public EventSink {
 public:
  using Policy = std::function<Keep(const CallBegin&)>;

  Trimmer(EventSink& sink, Policy policy) : sink_(sink), policy_(std::move(policy)) {}

  void SetPolicy(Policy policy) { policy_ = std::move(policy); }
  void Write(const Event& event) override;
  void Flush() override { sink_.Flush(); }

  // These count the calls that were passed on: those kept as kAll, and the rest.
  [[nodiscard]] uint64_t wanted_calls() const { return wanted_calls_; }
  [[nodiscard]] uint64_t other_calls() const { return other_calls_; }
  // The earliest call that was passed on and has not ended, or kNone.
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

  // Each returns whether to pass the event on unchanged. Some write a changed copy themselves, and
  // return false.
  bool Takes(const CallBegin& call);
  bool Takes(const CallEnd& end);
  bool Takes(const ValueTaken& taken) const;
  bool Takes(const DatasetInvocation& invocation);
  bool Takes(const ProcessEnd& end);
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
  HeldInvocations invocations_;
  bool wants_latest_call_ = false;
  uint64_t wanted_calls_ = 0;
  uint64_t other_calls_ = 0;
  bool has_ended_ = false;
  bool lacks_file_writes_ = false;
};

}  // namespace tfreplay
