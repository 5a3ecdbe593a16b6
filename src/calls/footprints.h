// Tells what would be missing later if a call were left out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "calls/session_model.h"
#include "calls/signatures.h"

namespace tfreplay {

struct Footprint {
  enum class Kind {
    kNone,
    kStreams,    // It advances iterators, queues or random counters. Recorded values stand in.
    kVariables,  // A snapshot stands in.
    kLasting,
  };

  Kind kind = Kind::kLasting;
  std::vector<std::string> variables;  // Those that it writes, and eager code's mutable tables.
  bool lacks_input = false;            // It takes a handle whose maker was left out.
  bool writes_files = false;
  HandleMaker maker;
};

class FootprintFinder {
 public:
  // Takes in processes, definitions of ops, and the ends of sessions.
  void Note(const Event& event);

  // Must see every call's beginning, in order.
  Footprint Of(const CallBegin& call);

  // Null if the session is not known. Handles are for the caller to add and release.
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
