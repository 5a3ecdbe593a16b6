#include "compare/diffed_file.h"

#include "base/process.h"

namespace tfreplay {

void DiffedFile::Note(const Event& event) {
  omissions.Note(event);
  if (const auto loss = DescribeLoss(event)) losses.emplace(*loss, CodeOfLoss(event));
  if (const auto* snapshot = std::get_if<Snapshot>(&event)) NoteSnapshot(*snapshot);
  if (const auto* released = std::get_if<HandlesReleased>(&event)) variables.Forget(*released);
  if (const auto* taken = std::get_if<ValueTaken>(&event)) handed_out.Add(*taken);
  if (const auto* end = std::get_if<ProgramEnd>(&event))
    ending = ExitStatus{end->exit_code, end->signal}.ToString();
}

void DiffedFile::NoteSnapshot(Snapshot snapshot) {
  for (Snapshot::Entry& entry : snapshot.entries) {
    const auto known = outline.variables_by_handle.find({snapshot.session, entry.handle});
    if (!weight_names || known == outline.variables_by_handle.end()) continue;
    if (weight_names->contains(known->second)) {
      entry.name = weight_names->at(known->second);
    } else if (const OutlinedVariable& variable = outline.variables[known->second];
               variable.is_state || variable.shape.empty()) {
      omissions.NoteCompared(omissions.StateOf(snapshot.session, entry).get());
      entry.values.clear();
    }
  }
  std::erase_if(snapshot.entries,
                [&](const Snapshot::Entry& entry) { return weight_names && entry.values.empty(); });
  variables.Add(snapshot);
}

void DiffedFile::Advance(FileOmissions::Chosen chosen) {
  if (call) {
    omissions.NoteCall(*call, chosen);
    variables.MovePast(*call);
  }
  while ((call = reader.Next()) && !RunsGraph(call->begin.request.kind)) {
    omissions.NoteCall(*call, FileOmissions::Chosen::kNo);
    other_calls.push_back(call->begin.id);
    if (call->failed()) ++failed_other_calls;
  }
  // A file that is still being written may have grown since it was outlined.
  if (call && ++calls_read > outline.calls.size()) call.reset();
  if (!call) return;
  written = handed_out.TakeFor(*call);
  if (!weight_names || !call->end || sketch().opened_by == CallId::kNone) return;
  std::vector<Tensor>& outputs = call->end->response.outputs;
  if (!sketch().is_stretch) outputs.clear();
  outputs.insert(outputs.end(), sketch().opened.begin(), sketch().opened.end());
}

}  // namespace tfreplay
