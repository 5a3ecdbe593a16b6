// Finds what a file lacks by reading it, with no TensorFlow.
#pragma once

#include "calls/call_reader.h"
#include "replay/omissions.h"

namespace tfreplay {

// Brings a CallReader's calls and events to Omissions. Not thread-safe.
class FileOmissions {
 public:
  explicit FileOmissions(const Recording& source) { outline_.Identify(source); }

  void Note(const Event& event);
  // For every call, in the reader's order. Only the chosen ones count. One whose results
  // are passed over counts for its updates alone.
  enum class Chosen { kNo, kYes, kPassedOver };
  void NoteCall(const CallReader::Call& call, Chosen chosen);
  // Returns the variable or table that a snapshot's entry is about, or null.
  std::shared_ptr<State> StateOf(CallId session, const Snapshot::Entry& entry);
  void NoteCompared(const State* state) { omissions_.NoteCompared(state); }

  void Report(const CallRange& calls, ReplayResult& result, const std::string& where) const {
    omissions_.Report(outline_, calls, result, where);
  }

 private:
  struct Session {
    std::shared_ptr<CallReader::Session> read;
    std::map<std::string, std::shared_ptr<State>> states;

    std::shared_ptr<State> StateOf(const Influence& influence);
  };

  SourceOutline outline_;
  Omissions omissions_;
  std::map<CallId, Session> sessions_;
};

// Returns a result whose ledger has what any replay of the recording would lack: gaps, unfinished
// calls and the Omissions. Its verdict is kIdentical if the ledger is empty, or all accepted.
ReplayResult AuditRecording(Recording& source, const std::set<FindingCode>& accept);

}  // namespace tfreplay
