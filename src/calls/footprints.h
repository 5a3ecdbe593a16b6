// Finds a call's footprint: what later calls would lack if this one were left out of a recording.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "calls/session_model.h"
#include "calls/signatures.h"

namespace tfreplay {

struct Footprint {
  // In rising order: a call has the highest kind of any of its writes.
  enum class Kind {
    kNone,
    kStreams,    // It advances iterators, queues or random counters. Recorded values replace it.
    kVariables,  // It writes variables. A snapshot replaces it.
    kLasting,    // Nothing replaces it.
  };

  Kind kind = Kind::kLasting;
  std::vector<std::string> variables;  // Those that it writes, and eager code's mutable tables.
  bool lacks_input = false;            // It takes a handle whose maker was left out.
  bool writes_files = false;
  bool writes_tables = false;  // A Session's too, which no snapshot restores.
  HandleMaker maker;
};

class FootprintFinder {
 public:
  // Must see every event. It takes in processes, definitions of ops, and deletions of sessions.
  void Note(const Event& event);

  // Must see every call's beginning, in order.
  Footprint Of(const CallBegin& call);

  // Null if the session is not known. The caller must add handles to the model, and release them.
  SessionModel* ModelOf(CallId session);

 private:
  struct Session {
    explicit Session(const OpTable& ops) : model(ops) {}

    SessionModel model;
    Captures captures;
    bool is_readable = false;  // The recorder can read its variables.
    bool knows_all_ops = true;
    std::map<const Signature*, Footprint> footprints;
  };

  void Learn(Session& session, const Request& request);
  static Footprint Classify(const Session& session, const Effects& effects, CallKind kind);
  Footprint OfEagerCall(Session& session, const Request& request);

  OpTable ops_;
  Signatures signatures_;
  std::map<ProcessId, Captures> captures_;
  std::map<CallId, Session> sessions_;
};

}  // namespace tfreplay
