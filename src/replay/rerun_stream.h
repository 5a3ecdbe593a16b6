// Feeds a rerun (rerun.h) the part of a source that one question needs, and then waits for the next
// question. It only goes forward.
#pragma once

#include <deque>
#include <functional>

#include "calls/trimmer.h"
#include "replay/variables.h"

namespace tfreplay {

// Asks for the values of one call, or of one snapshot.
struct Question {
  // The last is the call. Those before it made variants that it takes.
  std::vector<std::shared_ptr<const CallInState>> calls;
  uint64_t snapshot = 0;  // Its number in the source, from 1.

  [[nodiscard]] CallId call() const { return calls.empty() ? CallId::kNone : calls.back()->id; }
  [[nodiscard]] const CallInState* Find(CallId id) const;
  bool operator==(const Question& other) const {
    return call() == other.call() && snapshot == other.snapshot;
  }
};

// Where a rerun gets the variables that a call starts from.
enum class StateFrom {
  kQuestion,
  kSnapshots,  // The latest one, and then all the updates that followed it.
};

// Recorded values always stand in for datasets and queues. Not thread-safe.
class RerunStream final : public Recording, private EventSink {
 public:
  // Called once all that the question needs has been read and handled. It returns the next
  // question, or nothing if the rerun is over.
  using NextQuestion = std::function<std::optional<Question>()>;

  RerunStream(std::unique_ptr<Recording> source, StateFrom state, NextQuestion next);

  [[nodiscard]] const Question& question() const { return question_; }
  [[nodiscard]] bool is_at_asked_snapshot() const { return snapshots_ == question_.snapshot; }

  [[nodiscard]] SourceKind kind() const override { return source_->kind(); }
  [[nodiscard]] uint32_t format_version() const override { return source_->format_version(); }
  [[nodiscard]] std::vector<std::filesystem::path> own_folders() const override {
    return source_->own_folders();
  }
  std::optional<Event> Next() override;
  // A pass that skips values is a survey, and gets everything. Only one other pass may follow.
  void Rewind(TensorValues values) override;

 private:
  void Write(const Event& event) override;
  void Flush() override {}
  void Take(const Event& event);
  [[nodiscard]] Keep WhatToKeep(const CallBegin& call) const;
  [[nodiscard]] bool is_answered() const;

  std::unique_ptr<Recording> source_;
  StateFrom state_;
  NextQuestion next_question_;
  Trimmer trimmer_{*this, [this](const CallBegin& call) { return WhatToKeep(call); }};
  bool is_survey_ = false;
  std::deque<Event> ready_;
  std::map<CallId, ProcessId> new_sessions_;
  Question question_;
  CallId last_begun_ = CallId::kNone;
  CallId unended_ = CallId::kNone;  // The call that was asked for, while it is open.
  uint64_t snapshots_ = 0;
};

}  // namespace tfreplay
