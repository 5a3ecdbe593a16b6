#include "calls/cut.h"

#include <utility>

#include "calls/call_range.h"
#include "calls/cut_points.h"
#include "calls/trimmer.h"
#include "calls/whole_calls.h"

namespace tfreplay {
namespace {

// Trims to a range, with the latest recorded value of each variable as the snapshot to start from.
class Cutter {
 public:
  Cutter(Recording& source, const CallRange& range, EventSink& sink)
      : range_(range),
        points_(FindCutPoints(source, range.first)),
        trimmer_(sink, [this](const CallBegin& call) { return Decide(call); }) {}

  void Write(const Event& event) {
    events_ += std::holds_alternative<Damage>(event) ? 0 : 1;
    const auto* snapshot = std::get_if<Snapshot>(&event);
    const CutPoint* point = snapshot != nullptr ? PointAhead(snapshot->session) : nullptr;
    if (const auto* released = std::get_if<HandlesReleased>(&event)) {
      for (const HandleId handle : released->handles)
        latest_[released->session].erase({handle, ""});
    }
    if (point == nullptr) return trimmer_.Write(event);

    auto& latest = latest_[snapshot->session];
    for (const Snapshot::Entry& entry : snapshot->entries)
      latest[{entry.handle, entry.handle == HandleId::kNone ? entry.name : ""}] = entry;
    if (snapshot->raced) raced_.insert(snapshot->session);
    if (point->event != events_) return;
    Snapshot start{snapshot->process, snapshot->session, Snapshot::Use::kRestore,
                   raced_.contains(snapshot->session)};
    for (auto& [key, entry] : std::exchange(latest, {})) start.entries.push_back(std::move(entry));
    trimmer_.Write(start);
  }

 private:
  const CutPoint* PointAhead(CallId session) const {
    const auto found = points_.at_snapshots.find(session);
    return found != points_.at_snapshots.end() && found->second.event >= events_ ? &found->second
                                                                                 : nullptr;
  }

  Keep Decide(const CallBegin& call) const {
    if (range_.Contains(call.id)) return Keep::kAll;
    if (Number(call.id) > range_.last) {
      // A later call that overlaps a kept one may be what unblocks it.
      const CallId open = trimmer_.oldest_open_call();
      return open != CallId::kNone && Number(open) <= range_.last ? Keep::kAll : Keep::kNothingMore;
    }
    const CutPoint* point = PointAhead(call.request.session);
    if (point == nullptr) return Keep::kTraces;
    return point->unneeded.contains(call.id) ? Keep::kNothing : Keep::kStructure;
  }

  CallRange range_;
  CutPoints points_;
  Trimmer trimmer_;
  uint64_t events_ = 0;
  std::set<CallId> raced_;
  std::map<CallId, std::map<std::pair<HandleId, std::string>, Snapshot::Entry>> latest_;
};

// Counts what goes by.
class Tally : public EventSink {
 public:
  Tally(EventSink& sink, const CallRange& range, Copied& copied)
      : sink_(sink), range_(range), copied_(copied) {}

  void Write(const Event& event) override {
    if (const auto* begin = std::get_if<CallBegin>(&event))
      ++(range_.Contains(begin->id) ? copied_.calls : copied_.other_calls);
    if (const auto loss = DescribeLoss(event)) copied_.losses.insert(*loss);
    sink_.Write(event);
  }
  void Flush() override { sink_.Flush(); }

 private:
  EventSink& sink_;
  CallRange range_;
  Copied& copied_;
};

}  // namespace

Copied CopyCalls(Recording& source, const CallRange& range, EventSink& sink) {
  Copied copied;
  Tally tally(sink, range, copied);
  std::optional<Cutter> cutter;
  if (range != CallRange{}) cutter.emplace(source, range, tally);

  source.Rewind(TensorValues::kRead);
  uint64_t last_call = 0;
  bool has_end = false;
  while (const auto event = source.Next()) {
    if (const auto* begin = std::get_if<CallBegin>(&*event)) last_call = Number(begin->id);
    has_end = std::holds_alternative<ProgramEnd>(*event);
    cutter ? cutter->Write(*event) : tally.Write(*event);
  }
  CheckRange(range, last_call);
  if (!has_end) sink.Write(ProgramEnd{});
  sink.Flush();
  return copied;
}

}  // namespace tfreplay
