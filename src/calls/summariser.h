// Builds a Summary of a stream as its events go by.
#pragma once

#include <map>
#include <set>

#include "calls/summary.h"

namespace tfreplay {

// A Summariser keeps none of the events' tensors. Call Finish once, after the last event.
class Summariser {
 public:
  explicit Summariser(const CallRange& range = {}) : range_(range) {}

  void Add(const Event& event);
  // How many threads, sessions, signatures and files it remembers. Its memory grows with that.
  [[nodiscard]] size_t size() const {
    return threads_.size() + sessions_.size() + places_.size() + summary_.files.size();
  }
  Summary Finish();

 private:
  struct OpenCall {
    CallKind kind;
    CallId session;
    const Signature* signature;
    int64_t begin_ns;
    int64_t nodes;
  };

  void AddOther(const Event& event);
  void Begin(const CallBegin& begin);
  // `end` is null for an unfinished call.
  void End(CallId id, const OpenCall& call, const CallEnd* end);
  void FollowSession(CallId id, const OpenCall& call, const CallEnd* end);

  CallRange range_;
  Summary summary_;
  Signatures signatures_;
  GrowthWatch growth_;
  std::map<CallId, OpenCall> open_;
  std::set<std::string> losses_;
  std::set<ProcessId> callers_;
  std::set<std::pair<ProcessId, int64_t>> threads_;
  std::map<CallId, Summary::Session> sessions_;
  std::map<const Signature*, size_t> places_;
};

// How many nodes a call would add to its session's graph, or to its context's functions.
int64_t NodesIn(const Request& request);

}  // namespace tfreplay
