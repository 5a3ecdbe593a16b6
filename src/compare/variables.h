// Reads and sets the variables that a replay's calls write, between those calls.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "replay/running_call.h"

namespace tfreplay {

struct Variable {
  Influence state;
  size_t influence = 0;               // Its place in its call's plan.
  HandleId handle = HandleId::kNone;  // In eager code.
  bool is_written = false;
  bool is_replaced = false;  // Its new value owes nothing to its old one.
  Tensor value;              // It has none if it is not initialised, or cannot be read.

  [[nodiscard]] std::string label() const;
};

// For one replay. A probe calls it while the worker is idle.
class Variables {
 public:
  // Before the call is sent.
  void Note(const RunningCall& call, const Request& request);
  // All that the call uses, with the values that they had before it. Each call's are given once.
  std::vector<Variable> TakeUsed(const RunningCall& call);
  // Those that it has written, with their new values.
  std::vector<Variable> ReadWritten(const RunningCall& call);
  // Why a missing value need not mean that the variable has none.
  std::optional<Finding> ObstacleTo(const RunningCall& call);
  void Write(const RunningCall& call, const std::vector<Variable>& variables);

 private:
  struct Session {
    std::weak_ptr<ReplayedSession> session;
    std::map<std::string, Variable> latest;
    std::map<std::string, std::string> added_nodes;  // The start of their names, by variable.
    size_t size_when_swept = 0;
    Status extension;  // Of the latest nodes that it refused.
  };

  void Remember(const RunningCall& call, const std::vector<Variable>& variables);
  // Returns the start of each one's nodes' names.
  std::vector<std::string> AddNodes(const RunningCall& call,
                                    const std::vector<Variable>& variables);
  void ReadFromSession(const RunningCall& call, std::vector<Variable>& variables);
  std::vector<Response> Run(const RunningCall& call, std::vector<Request> requests);

  std::map<CallId, std::vector<Variable>> used_;
  std::map<CallId, Session> sessions_;
  uint64_t next_ticket_ = uint64_t{1} << 62;  // Far from the program's, and from the replay's own.
};

}  // namespace tfreplay
