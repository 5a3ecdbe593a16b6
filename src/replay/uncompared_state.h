// Follows which variables, tables and other resources hold a value that TensorFlow computed, and
// that nothing has compared since.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "replay/doubts.h"
#include "replay/source_outline.h"

namespace tfreplay {

enum class RunKind { kEagerOps, kFunction, kSession };

// What the ledger needs of a call that ran ops, and ended as expected.
struct EndedRun {
  CallId id = CallId::kNone;
  const Effects& effects;
  // Gives the one object that stands for an influence's state, in all calls.
  std::function<std::shared_ptr<State>(size_t)> state_of;
  Code code = Code::kOk;
  RunKind kind = RunKind::kEagerOps;
  bool has_feeds = false;
  bool has_outputs = false;

  [[nodiscard]] bool is_graph() const { return kind != RunKind::kEagerOps; }
};

// Not thread-safe.
class UncomparedState {
 public:
  void NoteRun(const EndedRun& run);
  void NoteCompared(const State* state);
  // Recorded results stood in for the lookups of a dataset's function. Otherwise a table that is
  // filled once needs no snapshot, since every lookup checks it.
  void NoteLookupsStoodIn() { lookups_stood_in_ = true; }
  // This call's checkpoint holds large variables with another checksum. Only a comparison of those
  // variables can say why, and it must come before they are overwritten. Call it before NoteRun.
  void NoteChangedCheckpoint(CallId call) { changed_checkpoint_ = call; }
  // The value has been replaced, so no later comparison can speak for the earlier updates.
  void NoteRestored(const State* state);

  // Adds the entry, if there is such state, and returns how much of it there is. `where` begins
  // the message.
  uint64_t Report(const SourceOutline& source, const CallRange& calls, const std::string& where,
                  Coverage& coverage) const;

 private:
  struct Update {
    std::shared_ptr<State> state;  // Held, so that no other state takes its address.
    std::string name;
    CallId call = CallId::kNone;  // The first since the state was compared.
    bool is_table = false;
    bool is_hidden = false;      // No snapshot can show it, so only a later result checks it.
    bool is_assignment = false;  // The old value played no part.
    bool is_saved = false;       // A checkpoint that has changed may hold it.
    // These are only about an assignment.
    bool is_first = false;  // No earlier call that was noted wrote this variable of a Session.
    bool is_fed = false;
    bool is_used = false;  // A later call has computed its outputs from it.
  };

  struct FixedTable {
    Update filling;
    bool is_unseen = false;  // Nothing has compared its entries.
    bool is_in_pipeline = false;
  };

  void NoteSaved(const EndedRun& run);
  void NoteFixedTables(const EndedRun& run);
  void NoteHiddenState(const EndedRun& run);
  void NoteWrite(const EndedRun& run, const Effects::Write& write);

  std::map<const State*, Update> pending_;
  std::vector<Update> replaced_;
  std::map<const State*, FixedTable> fixed_tables_;
  bool lookups_stood_in_ = false;
  CallId changed_checkpoint_ = CallId::kNone;
  std::set<std::shared_ptr<State>> written_in_sessions_;
};

}  // namespace tfreplay
