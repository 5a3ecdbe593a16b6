#include "replay/rerun_stream.h"

#include "calls/signatures.h"
#include "calls/whole_calls.h"

namespace tfreplay {

const CallInState* Question::Find(CallId id) const {
  const auto found = std::ranges::find(calls, id, &CallInState::id);
  return found != calls.end() ? found->get() : nullptr;
}

RerunStream::RerunStream(std::unique_ptr<Recording> source, StateFrom state, NextQuestion next)
    : source_(std::move(source)), state_(state), next_question_(std::move(next)) {}

void RerunStream::Rewind(TensorValues values) {
  is_survey_ = values == TensorValues::kSkip;
  ready_.clear();
  source_->Rewind(values);
}

bool RerunStream::is_answered() const {
  return snapshots_ >= question_.snapshot && last_begun_ >= question_.call() &&
         unended_ == CallId::kNone;
}

std::optional<Event> RerunStream::Next() {
  while (ready_.empty()) {
    while (!is_survey_ && is_answered()) {
      std::optional<Question> next = next_question_();
      // The replay then ends at once, and does not wait for the calls that are open.
      if (!next) return ProgramEnd{};
      question_ = std::move(*next);
    }
    const std::optional<Event> event = source_->Next();
    if (!event) return std::nullopt;
    if (!std::holds_alternative<DatasetInvocation>(*event))
      is_survey_ ? Write(*event) : Take(*event);
  }
  Event event = std::move(ready_.front());
  ready_.pop_front();
  return event;
}

Keep RerunStream::WhatToKeep(const CallBegin& call) const {
  // A call that overlaps the one asked for may be what unblocks it.
  if (question_.Find(call.id) != nullptr || unended_ != CallId::kNone) return Keep::kAll;
  return state_ == StateFrom::kSnapshots ? Keep::kTraces : Keep::kStructure;
}

void RerunStream::Take(const Event& event) {
  if (const auto* snapshot = std::get_if<Snapshot>(&event)) {
    ++snapshots_;
    if (state_ == StateFrom::kQuestion && snapshot->use == Snapshot::Use::kCompare) return;
  }
  if (const auto* begin = std::get_if<CallBegin>(&event)) {
    last_begun_ = begin->id;
    if (begin->id == question_.call()) unended_ = begin->id;
    // This tells the trimmer that the variables will be there.
    if (state_ == StateFrom::kQuestion && question_.Find(begin->id) != nullptr)
      trimmer_.Write(Snapshot{begin->process, begin->request.session, Snapshot::Use::kRestore});
  }
  if (const auto* end = std::get_if<CallEnd>(&event); end != nullptr && end->id == unended_)
    unended_ = CallId::kNone;
  trimmer_.Write(event);
}

void RerunStream::Write(const Event& event) {
  ready_.push_back(event);
  if (const auto* begin = std::get_if<CallBegin>(&event);
      begin != nullptr && MakesSession(begin->request.kind))
    new_sessions_[begin->id] = begin->process;
  const auto* end = std::get_if<CallEnd>(&event);
  if (const auto session = new_sessions_.extract(end != nullptr ? end->id : CallId::kNone))
    ready_.emplace_back(CallsLeftOut{session.mapped(), session.key()});
}

}  // namespace tfreplay
