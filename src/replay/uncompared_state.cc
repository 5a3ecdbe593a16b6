#include "replay/uncompared_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/op_names.h"
#include "replay/coverage.h"

namespace tfreplay {
namespace {

bool MayBeHiddenState(const Influence& influence) {
  return influence.kind == Influence::Kind::kOtherState && !MakesFixedTable(influence.op) &&
         !IsOneOf(influence.op, {"SummaryWriter", "Mutex"}) &&
         !influence.op.ends_with("SeedGenerator") && !influence.op.ends_with("MemoryCache");
}

bool ReachesOutput(const Effects& effects, int influence) {
  return effects.outputs.empty() ||
         std::ranges::any_of(effects.outputs, [&](const Effects::Output& output) {
           return std::ranges::count(output.influences, influence) > 0;
         });
}

const char* RemedyForState(const SourceOutline& source, const CallRange& calls, bool has_tables) {
  if (source.kind != SourceKind::kRecording) {
    return has_tables ? "record the program with `tfreplay record`"
                      : "use `tfreplay compare`, which reads the variables after every call; or "
                        "record the program with `tfreplay record`";
  }
  if (calls.last < source.last_call)
    return "widen --calls up to the next snapshot, or record with --variables-every 1";
  if (!source.program_end || source.program_end->signal != 0)
    return "let the program end by itself, or send SIGTERM to tfreplay, and record it again";
  return has_tables ? "record again with --variables-every 1"
                    : "use `tfreplay compare`, which reads the variables after every call; or "
                      "record again with --variables-every 1";
}

}  // namespace

void UncomparedState::NoteRun(const EndedRun& run) {
  const std::vector<Influence>& influences = run.effects.influences;
  if (run.has_outputs && !pending_.empty()) {
    for (size_t i = 0; i < influences.size(); ++i) {
      const auto used = IsVariableOrTable(influences[i].kind) ? pending_.find(run.state_of(i).get())
                                                              : pending_.end();
      if (used != pending_.end()) used->second.is_used = true;
    }
  }
  // These errors say that the state had no value to update.
  if (run.code == Code::kFailedPrecondition || run.code == Code::kNotFound) return;
  for (const Effects::Write& write : run.effects.writes) NoteWrite(run, write);
  NoteHiddenState(run);
  NoteFixedTables(run);
  if (run.id == changed_checkpoint_) NoteSaved(run);
}

void UncomparedState::NoteSaved(const EndedRun& run) {
  for (size_t i = 0; i < run.effects.influences.size(); ++i) {
    if (!IsVariableOrTable(run.effects.influences[i].kind)) continue;
    if (const auto saved = pending_.find(run.state_of(i).get()); saved != pending_.end())
      saved->second.is_saved = true;
  }
}

void UncomparedState::NoteCompared(const State* state) {
  pending_.erase(state);
  if (const auto table = fixed_tables_.find(state); table != fixed_tables_.end())
    table->second.is_unseen = false;
}

void UncomparedState::NoteFixedTables(const EndedRun& run) {
  const Effects& effects = run.effects;
  for (const Effects::Write& write : effects.writes) {
    const Influence& table = effects.influences[write.state];
    // Entries that come as tensors are compared on their way in, unless the table is a reference.
    const bool is_unseen = effects.uses_files || effects.builds_pipeline || table.op == "HashTable";
    if (!MakesFixedTable(table.op)) continue;
    // Only the first write can fill it.
    if (const std::shared_ptr<State> state = run.state_of(write.state))
      fixed_tables_.try_emplace(state.get(),
                                FixedTable{{state, table.op, run.id, true}, is_unseen});
  }
  if (!effects.builds_pipeline) return;
  for (size_t i = 0; i < effects.influences.size(); ++i) {
    if (!MakesFixedTable(effects.influences[i].op)) continue;
    if (const auto table = fixed_tables_.find(run.state_of(i).get()); table != fixed_tables_.end())
      table->second.is_in_pipeline = true;
  }
}

// A call's outputs may have been computed before its own update, so only a later call's count.
void UncomparedState::NoteHiddenState(const EndedRun& run) {
  const std::vector<Influence>& influences = run.effects.influences;
  if (run.has_outputs && run.code == Code::kOk && !pending_.empty()) {
    for (int i = 0; i < std::ssize(influences); ++i) {
      if (MayBeHiddenState(influences[i]) && ReachesOutput(run.effects, i))
        NoteCompared(run.state_of(i).get());
    }
  }
  if (!run.effects.updates_hidden_state) return;
  for (const Effects::Write& write : run.effects.writes) {
    const Influence& influence = influences[write.state];
    if (!MayBeHiddenState(influence)) continue;
    const std::string& name = influence.label.empty() ? influence.op : influence.label;
    if (const std::shared_ptr<State> state = run.state_of(write.state)) {
      pending_.try_emplace(state.get(),
                           Update{.state = state, .name = name, .call = run.id, .is_hidden = true});
    }
  }
}

void UncomparedState::NoteWrite(const EndedRun& run, const Effects::Write& write) {
  const Influence& influence = run.effects.influences[write.state];
  if (!IsVariableOrTable(influence.kind)) return;
  // What a dataset's function does to a variable is checked with that function's invocations.
  if (run.effects.builds_pipeline && influence.is_variable() && !run.is_graph()) return;
  std::shared_ptr<State> state = run.state_of(write.state);
  if (!state) return;
  const bool is_assignment = !write.builds_on_itself() && !write.is_computed;
  if (is_assignment && run.code != Code::kOk) return;
  const State* key = state.get();
  const bool is_first = run.kind == RunKind::kSession && written_in_sessions_.insert(state).second;
  // The function need not restore every variable that it is given, so earlier updates still count.
  if (write.only_restores) return;
  // A function's effects do not say which variables it assigns. What a restore brings back is
  // checked by the calls that use it.
  const bool may_overwrite = (run.kind == RunKind::kFunction && run.effects.assigns) ||
                             (!write.builds_on_itself() && !run.effects.uses_files);
  if (const auto earlier = pending_.find(key);
      earlier != pending_.end() && earlier->second.is_saved && may_overwrite)
    NoteRestored(key);
  if (write.is_fetched && run.has_outputs && run.code == Code::kOk) return NoteCompared(key);
  // Nothing can read the earlier value any more.
  if (is_assignment) pending_.erase(key);
  // An eager assignment only stores its feed, and a restore what a file holds.
  if (is_assignment && (!run.is_graph() || run.effects.uses_files)) return;
  Update& update = pending_[key];
  if (!update.state)
    update = {std::move(state), influence.label.empty() ? influence.op : influence.label, run.id,
              !influence.is_variable()};
  update.is_assignment = is_assignment;
  update.is_first = is_first;
  update.is_fed = run.has_feeds;
  update.is_used = false;
}

void UncomparedState::NoteRestored(const State* state) {
  if (auto entry = pending_.extract(state)) replaced_.push_back(std::move(entry.mapped()));
}

uint64_t UncomparedState::Report(const SourceOutline& source, const CallRange& calls,
                                 const std::string& where, Coverage& coverage) const {
  // A Session's initial values are in no snapshot; the calls that use them check them. A stock log
  // has no snapshots at all, so the same must do for whatever it assigns.
  const auto counts = [&](const Update& update) {
    if (!update.is_assignment || update.is_saved) return true;
    if (update.is_first && (!update.is_fed || calls.first <= 1)) return false;
    return source.kind == SourceKind::kRecording ||
           (source.kind == SourceKind::kStockLog && !update.is_used);
  };
  std::map<const State*, const Update*> latest;
  for (const Update& update : replaced_) latest.emplace(update.state.get(), &update);
  for (const auto& [state, update] : pending_) latest.emplace(state, &update);
  for (const auto& [state, table] : fixed_tables_) {
    if (lookups_stood_in_ && table.is_unseen && table.is_in_pipeline)
      latest.emplace(state, &table.filling);
  }
  std::vector<std::pair<CallId, std::string>> updates;
  bool has_tables = false;
  bool has_hidden = false;
  for (const auto& [state, update] : latest) {
    if (!counts(*update)) continue;
    updates.emplace_back(update->call, update->name);
    has_tables |= update->is_table;
    has_hidden |= update->is_hidden;
  }
  if (updates.empty()) return 0;

  std::ranges::sort(updates);
  std::vector<std::string> names;
  names.reserve(updates.size());
  for (const auto& [call, name] : updates) names.push_back(name);
  AddUnchecked(coverage, {FindingCode::kUncomparedState, updates.size(), false,
                          fmt::format("{}the updates of {} from call {} on were not compared",
                                      where, JoinSome(names, 4), Number(updates.front().first)),
                          has_hidden ? "no snapshot can show such a resource; fetch a result that "
                                       "depends on it after its last update, and record again"
                                     : RemedyForState(source, calls, has_tables)});
  return updates.size();
}

}  // namespace tfreplay
