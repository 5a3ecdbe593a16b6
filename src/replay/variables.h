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

// One call, and what it takes to run it again.
struct CallInState {
  CallId id = CallId::kNone;
  std::vector<Variable> variables;  // As they were before it.
};

// The variable that this output of a snapshot's call reads, with its recorded value. Nothing for
// any other call, and for a table.
std::optional<Variable> VariableInSnapshot(const RunningCall& call, size_t output);

// Serves one replay. It runs calls of its own, and adds nodes to a Session, so a probe must use it
// while the runtime is idle. Not thread-safe.
class Variables {
 public:
  // Notes which variables the call uses. It must come before the call is sent.
  void Note(const RunningCall& call, const Request& request);
  // Returns the variables that the call uses, with their values before it.
  [[nodiscard]] std::vector<Variable> Used(const RunningCall& call) const;
  // Does the same, and forgets the call.
  std::vector<Variable> TakeUsed(const RunningCall& call);
  // Returns the variables that the call wrote, with their new values.
  std::vector<Variable> ReadWritten(const RunningCall& call);
  // Returns the variables that the call uses, with the values that they have now.
  std::vector<Variable> ReadUsed(const RunningCall& call) { return Read(call, Used(call)); }
  // Returns why the variables could not be read, if the runtime died or refused the added nodes.
  std::optional<Finding> ObstacleTo(const RunningCall& call);
  [[nodiscard]] Status Write(const RunningCall& call, const std::vector<Variable>& variables);

 private:
  struct Session {
    std::weak_ptr<ReplayedSession> session;
    std::map<std::string, Variable> latest;
    std::map<std::string, std::string> added_nodes;  // The start of their names, by variable.
    size_t size_when_swept = 0;
    Status extension;  // Of the latest nodes that it refused.
  };

  std::vector<Variable> Read(const RunningCall& call, std::vector<Variable> variables);
  void Remember(const RunningCall& call, const std::vector<Variable>& variables);
  // Adds nodes that read and write each variable, and returns each variable's prefix for their
  // names.
  std::vector<std::string> AddNodes(const RunningCall& call,
                                    const std::vector<Variable>& variables);
  void ReadFromSession(const RunningCall& call, std::vector<Variable>& variables);
  std::vector<Response> Run(const RunningCall& call, std::vector<Request> requests);

  std::map<CallId, std::vector<Variable>> used_;
  std::map<CallId, Session> sessions_;
  uint64_t next_ticket_ = uint64_t{1} << 62;  // Far from the program's, and from the replay's own.
};

}  // namespace tfreplay
