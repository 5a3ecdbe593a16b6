// Reads a stream's calls one at a time, each with its session's graph and its effects.
#pragma once

#include <memory>
#include <optional>

#include "calls/session_model.h"
#include "calls/whole_calls.h"
#include "graph/flat_graph.h"

namespace tfreplay {

// The source must outlive the reader, and the reader must outlive the calls that it returns. A call
// shares its Session with later calls, so that Session changes as reading goes on. Not thread-safe.
class CallReader {
 public:
  struct Session {
    explicit Session(const OpTable& ops) : model(ops) {}

    SessionModel model;  // With all of its constants.
    ProcessBegin process;
    std::string config;
    bool has_gpu = false;
    bool uses_tf32 = true;                 // As an eager context was last configured.
    std::vector<std::string> debug_infos;  // The GraphDebugInfo of each of its graphs.
    std::map<HandleId, Tensor> kept;  // A call that takes one of these gets its value as the feed.
  };

  struct Call : WholeCall {
    std::shared_ptr<Session> session;  // Null if the stream does not hold it.
    Effects effects;
    std::shared_ptr<const tf::NodeDef> op;        // Null unless it is an Execute.
    std::shared_ptr<const tf::GraphDef> stretch;  // Null unless it is an EagerOps.
    HandleMaker maker;
    bool uses_tf32 = true;

    // The call must have a session, and must outlive the result.
    [[nodiscard]] FlatGraph Flat(const OpTable& ops, CompiledCalls compiled) const;
    // The ConfigProto that it runs under.
    [[nodiscard]] std::string config() const;
  };

  // Rewinds the source. `visit_other` gets every event other than CallBegin and CallEnd.
  CallReader(Recording& source, TensorValues values,
             std::function<void(const Event&)> visit_other = nullptr);

  // Calls come as they end, and the unfinished ones last.
  std::optional<Call> Next();
  // The op definitions that the stream has given so far. The caller may add others.
  [[nodiscard]] OpTable& ops() { return ops_; }

 private:
  void Note(const Event& event);
  void Begin(CallBegin begin);
  static void Learn(const Call& call);

  Recording& source_;
  std::function<void(const Event&)> visit_other_;
  OpTable ops_;
  Signatures signatures_;
  std::map<ProcessId, ProcessBegin> processes_;
  std::map<CallId, std::shared_ptr<Session>> sessions_;
  std::map<std::pair<CallId, const Signature*>, Effects> effects_;
  std::map<CallId, Call> open_;
};

}  // namespace tfreplay
