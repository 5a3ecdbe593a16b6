#include "calls/trimmer.h"

#include <utility>

#include "core/op_names.h"

namespace tfreplay {
namespace {

using Kind = Footprint::Kind;

bool IsKept(Keep keep, const Footprint& footprint) {
  switch (keep) {
    case Keep::kAll:
      // A call that lacks its input cannot run. It is kept so that a replay reports that, unless it
      // only unpacks an Optional, sets up an iterator or deletes something.
      return !footprint.lacks_input ||
             !StartsWithOneOf(footprint.maker.op, {"Optional", "MakeIterator", "Delete"});
    case Keep::kTraces:
      return !footprint.variables.empty() ||
             (footprint.kind == Kind::kLasting && !footprint.lacks_input);
    case Keep::kStructure:
      return footprint.kind == Kind::kLasting && !footprint.lacks_input;
    default:
      return false;
  }
}

}  // namespace

void Trimmer::Write(const Event& event) {
  if (std::visit([&](const auto& content) { return Takes(content); }, event)) sink_.Write(event);
  footprints_.Note(event);
}

void Trimmer::Announce(Session& session) {
  if (const auto left_out = std::exchange(session.unannounced, std::nullopt))
    sink_.Write(*left_out);
}

bool Trimmer::Takes(const CallBegin& call) {
  Keep keep = policy_(call);
  has_ended_ |= keep == Keep::kNothingMore;
  wants_latest_call_ = keep == Keep::kAll;
  if (wants_latest_call_) invocations_.WriteTo(sink_);
  if (call.request.kind == CallKind::kRemoveFunction) invocations_.NoteRemoval(call);
  Session& session = sessions_[call.request.session];
  session.is_restoring = false;
  if (is_over()) {
    // A snapshot still shows the chosen calls' work, until a later call writes variables.
    if (session.is_stale) return false;
    const Footprint later = footprints_.Of(call);
    session.is_stale = !later.variables.empty() || later.writes_tables;
    return false;
  }
  if (session.is_stale) keep = std::max(keep, Keep::kStructure);
  Footprint footprint = footprints_.Of(call);
  if (!IsKept(keep, footprint)) {
    lacks_file_writes_ |= footprint.writes_files;
    if (footprint.kind != Kind::kNone)
      Takes(CallsLeftOut{call.process, call.request.session, !footprint.variables.empty()});
    return false;
  }
  Announce(session);
  ++(keep == Keep::kAll ? wanted_calls_ : other_calls_);
  open_[call.id] = {call.request.session, std::move(footprint.maker)};
  return true;
}

bool Trimmer::Takes(const CallEnd& end) {
  const auto call = open_.extract(end.id);
  if (!call) return false;
  SessionModel* model = footprints_.ModelOf(call.mapped().session);
  if (model != nullptr && call.mapped().maker.first_output != HandleId::kNone)
    model->AddOutputs(call.mapped().maker, end.response.outputs);
  return true;
}

bool Trimmer::Takes(const ValueTaken& taken) const {
  return taken.call == CallId::kNone ? !open_.empty() : open_.contains(taken.call);
}

// An element that a wanted call takes may have been computed long before.
bool Trimmer::Takes(const DatasetInvocation& invocation) {
  if (!wants_latest_call_ && !has_ended_) invocations_.Add(invocation);
  return wants_latest_call_;
}

bool Trimmer::Takes(const ProcessEnd& end) {
  invocations_.Forget(end.process);
  return true;
}

// The event is held back until the session's next kept call or restored snapshot.
bool Trimmer::Takes(const CallsLeftOut& left_out) {
  Session& session = sessions_[left_out.session];
  session.is_stale |= left_out.wrote_variables;
  if (!session.unannounced || left_out.wrote_variables) session.unannounced = left_out;
  return false;
}

bool Trimmer::Takes(const FileSeen& file) {
  if (is_over()) return false;
  if (file.kind == FileSeen::Kind::kHashed) unhashed_files_.insert(file.id);
  // If a call that wrote files was left out, the replay's own copy may be out of date.
  FileSeen kept = file;
  kept.written_by_calls &= !lacks_file_writes_;
  sink_.Write(kept);
  return false;
}

bool Trimmer::Takes(const FileContent& content) {
  return unhashed_files_.erase(content.file) > 0 || !is_over();
}

bool Trimmer::Takes(const SessionDeleted& deleted) {
  sessions_.erase(deleted.session);
  return !is_over();
}

bool Trimmer::Takes(const HandlesReleased& released) {
  SessionModel* model = footprints_.ModelOf(released.session);
  HandlesReleased known{released.process, released.session};
  for (const HandleId handle : released.handles) {
    if (model == nullptr || model->StateOf(handle) == nullptr) continue;
    model->Release(handle);
    known.handles.push_back(handle);
  }
  if (!known.handles.empty()) sink_.Write(known);
  return false;
}

bool Trimmer::Takes(const Snapshot& snapshot) {
  Session& session = sessions_[snapshot.session];
  const SessionModel* model = footprints_.ModelOf(snapshot.session);
  if (snapshot.use == Snapshot::Use::kRestore && session.is_stale && !has_ended_) {
    session.is_stale = false;
    session.is_restoring = true;
  }
  const bool restores = session.is_restoring && snapshot.use == Snapshot::Use::kRestore;
  if (model == nullptr || session.is_stale || (snapshot.raced && !restores)) return false;

  // Where nothing was left out there is nothing to restore, but the values are worth comparing.
  Snapshot kept = snapshot;
  kept.use = restores ? Snapshot::Use::kRestore : Snapshot::Use::kCompare;
  std::erase_if(kept.entries, [&](const Snapshot::Entry& entry) {
    return entry.handle != HandleId::kNone && model->StateOf(entry.handle) == nullptr;
  });
  if (restores) Announce(session);
  sink_.Write(kept);
  return false;
}

}  // namespace tfreplay
