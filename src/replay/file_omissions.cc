#include "replay/file_omissions.h"

#include <algorithm>

#include "replay/coverage.h"

namespace tfreplay {

std::shared_ptr<State> FileOmissions::Session::StateOf(const Influence& influence) {
  std::shared_ptr<State>& state = states[influence.name];
  if (!state) state = std::make_shared<State>();
  return state;
}

std::shared_ptr<State> FileOmissions::StateOf(CallId session_id, const Snapshot::Entry& entry) {
  const auto session = sessions_.find(session_id);
  if (session == sessions_.end()) return nullptr;
  const std::optional<Influence> state = session->second.read->model.StateOf(entry);
  return state ? session->second.StateOf(*state) : nullptr;
}

void FileOmissions::Note(const Event& event) {
  outline_.Note(event);
  if (const auto* deleted = std::get_if<SessionDeleted>(&event)) sessions_.erase(deleted->session);
  const auto* snapshot = std::get_if<Snapshot>(&event);
  if (snapshot == nullptr || snapshot->use != Snapshot::Use::kRestore) return;
  for (const Snapshot::Entry& entry : snapshot->entries)
    omissions_.NoteRestored(StateOf(snapshot->session, entry).get());
}

void FileOmissions::NoteCall(const CallReader::Call& call, Chosen chosen) {
  const Request& request = call.begin.request;
  outline_.last_call = std::max(outline_.last_call, Number(call.begin.id));
  if (!call.session) return;
  Session& session = sessions_[MakesSession(request.kind) ? call.begin.id : request.session];
  session.read = call.session;
  if (chosen == Chosen::kNo || !RunsGraph(request.kind) || !call.end) return;

  const Effects& effects = call.effects;
  const auto state_of = [&](size_t index) { return session.StateOf(effects.influences[index]); };
  const Response& response = call.end->response;
  for (size_t i = 0; i < std::min(effects.outputs.size(), response.outputs.size()); ++i) {
    if (effects.outputs[i].role != OutputRole::kVariable || chosen == Chosen::kPassedOver) continue;
    const std::vector<int>& sources = effects.outputs[i].influences;
    const auto variable = std::ranges::find_if(
        sources, [&](int one) { return effects.influences[one].is_variable(); });
    if (variable != sources.end()) omissions_.NoteCompared(state_of(*variable).get());
  }
  omissions_.NoteRun({.id = call.begin.id,
                      .effects = effects,
                      .state_of = state_of,
                      .code = response.status.code,
                      .kind = KindOfRun(request.kind, call.maker),
                      .has_feeds = !request.feeds.empty(),
                      .has_outputs = !response.outputs.empty()},
                     call.maker.op);
}

ReplayResult AuditRecording(Recording& source, const std::set<FindingCode>& accept) {
  ReplayResult result;
  FileOmissions omissions(source);
  CallReader reader(source, TensorValues::kSkip, [&](const Event& event) {
    omissions.Note(event);
    if (const auto loss = DescribeLoss(event))
      AddUnchecked(result.coverage, {CodeOfLoss(event), 1, false, *loss});
    if (const auto* snapshot = std::get_if<Snapshot>(&event)) {
      for (const Snapshot::Entry& entry : snapshot->entries)
        omissions.NoteCompared(omissions.StateOf(snapshot->session, entry).get());
    }
  });
  bool has_run = false;
  while (const std::optional<CallReader::Call> call = reader.Next()) {
    omissions.NoteCall(*call, FileOmissions::Chosen::kYes);
    has_run |= RunsGraph(call->begin.request.kind);
    if (!call->end)
      AddUnchecked(result.coverage, {FindingCode::kUnfinishedCall, 1, false,
                                     "the program ended in the middle of a call"});
  }
  omissions.Report({}, result, "");
  if (!has_run)
    AddUnchecked(result.coverage,
                 {FindingCode::kNothingToCompare, 1, false, "no recorded call runs an op",
                  "record a program that computes something"});
  SettleVerdict(accept, result);
  return result;
}

}  // namespace tfreplay
