#include "calls/cut_points.h"

#include <memory>

#include "calls/footprints.h"
#include "core/assertion.h"

namespace tfreplay {
namespace {

class CutPointFinder {
 public:
  void Add(const Event& event) {
    ++events_;
    std::visit([&](const auto& content) { Handle(content); }, event);
    footprints_.Note(event);
  }

  CutPoints Finish() {
    for (auto& [id, session] : sessions_) {
      TFREPLAY_ASSERT(session.unneeded_at_point <= session.unneeded.size());
      points_.unneeded.insert(session.unneeded.begin(), session.unneeded.end());
      const auto point = points_.at_snapshots.find(id);
      if (point != points_.at_snapshots.end())
        point->second.unneeded = {session.unneeded.begin(),
                                  session.unneeded.begin() + session.unneeded_at_point};
    }
    return std::move(points_);
  }

 private:
  // A call that made a resource or a dataset. It is needed while its handles are held, by the
  // program or by another such call.
  struct Maker {
    size_t holders = 1;
    std::vector<CallId> inputs;
  };
  struct Session {
    std::set<std::string> unsaved;  // Written since their last snapshot.
    std::map<HandleId, CallId> made_by;
    std::map<CallId, Maker> makers;
    std::vector<CallId> unneeded;
    size_t unneeded_at_point = 0;
  };
  struct OpenCall {
    CallId session;
    Footprint footprint;
    std::vector<HandleId> inputs;
  };

  void Handle(const CallBegin& call) {
    Footprint footprint = footprints_.Of(call);
    sessions_[call.request.session].unsaved.insert(footprint.variables.begin(),
                                                   footprint.variables.end());
    if (call.request.kind == CallKind::kExecute)
      open_[call.id] = {call.request.session, std::move(footprint), call.request.feed_handles};
  }

  void Handle(const CallEnd& end) {
    const auto entry = open_.extract(end.id);
    SessionModel* model = entry ? footprints_.ModelOf(entry.mapped().session) : nullptr;
    if (model == nullptr) return;
    const OpenCall& call = entry.mapped();
    const std::vector<Tensor>& outputs = end.response.outputs;
    model->AddOutputs(call.footprint.maker, outputs);
    if (call.footprint.kind != Footprint::Kind::kLasting || outputs.size() != 1 ||
        !call.footprint.maker.MakesHandle(outputs, 0))
      return;
    if (model->graph().FindFunction(call.footprint.maker.op) != nullptr) return;

    Session& session = sessions_[call.session];
    Maker& maker = session.makers[end.id];
    for (const HandleId input : call.inputs) {
      const auto source = session.made_by.find(input);
      if (source == session.made_by.end()) continue;
      maker.inputs.push_back(source->second);
      ++session.makers[source->second].holders;
    }
    session.made_by[call.footprint.maker.first_output] = end.id;
  }

  void Handle(const HandlesReleased& released) {
    SessionModel* model = footprints_.ModelOf(released.session);
    if (model == nullptr) return;
    Session& session = sessions_[released.session];
    std::vector<CallId> let_go;
    for (const HandleId handle : released.handles) {
      if (const auto name = model->Release(handle)) session.unsaved.erase(*name);
      if (const auto made = session.made_by.extract(handle)) let_go.push_back(made.mapped());
    }
    while (!let_go.empty()) {
      const auto maker = session.makers.find(let_go.back());
      let_go.pop_back();
      if (maker == session.makers.end() || --maker->second.holders > 0) continue;
      session.unneeded.push_back(maker->first);
      let_go.insert(let_go.end(), maker->second.inputs.begin(), maker->second.inputs.end());
      session.makers.erase(maker);
    }
  }

  void Handle(const Snapshot& snapshot) {
    SessionModel* model = footprints_.ModelOf(snapshot.session);
    if (model == nullptr || snapshot.raced) return;
    Session& session = sessions_[snapshot.session];
    for (const Snapshot::Entry& entry : snapshot.entries) {
      if (const auto state = model->StateOf(entry)) session.unsaved.erase(state->name);
    }
    if (!session.unsaved.empty()) return;
    points_.at_snapshots[snapshot.session].event = events_;
    session.unneeded_at_point = session.unneeded.size();
  }

  template <typename Other>
  void Handle(const Other& /*event*/) {}

  FootprintFinder footprints_;
  std::map<CallId, Session> sessions_;
  std::map<CallId, OpenCall> open_;
  uint64_t events_ = 0;
  CutPoints points_;
};

}  // namespace

CutPoints FindCutPoints(Recording& source, uint64_t first_call) {
  CutPointFinder finder;
  source.Rewind(TensorValues::kSkip);
  while (const auto event = source.Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    if (begin != nullptr && Number(begin->id) >= first_call) break;
    // A pass that reads values may find more damage than this one, so damage must not shift the
    // count of events.
    if (!std::holds_alternative<Damage>(*event)) finder.Add(*event);
  }
  return finder.Finish();
}

}  // namespace tfreplay
