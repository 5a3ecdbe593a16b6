// What a stream of calls holds, in brief.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "calls/whole_calls.h"

namespace tfreplay {

struct Summary {
  struct Session {
    CallId id = CallId::kNone;
    std::string target;
    std::string config;  // ConfigProto.
    std::vector<Device> devices;
    int64_t nodes = 0;
    // Growth after the first run: building ops inside a loop is a common cause of slow programs.
    int64_t late_extensions = 0;
    int64_t late_nodes = 0;
    bool has_run = false;
  };

  struct SignatureUse {
    Signature signature;
    int64_t calls = 0;
    int64_t failed = 0;
    int64_t total_ns = 0;
  };

  SourceKind kind = SourceKind::kRecording;
  std::vector<ProcessBegin> processes;  // Those that made calls.
  std::optional<ProgramEnd> program_end;
  std::vector<std::string> losses;

  uint64_t calls = 0;
  uint64_t failed = 0;
  std::vector<CallId> unfinished;
  std::map<CallKind, uint64_t> calls_by_kind;
  size_t threads = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  uint64_t fed_bytes = 0;
  uint64_t fetched_bytes = 0;

  std::vector<Session> sessions;
  std::vector<SignatureUse> signatures;  // The most time first.

  [[nodiscard]] bool complete() const { return losses.empty(); }
};

// How much the call made its session's graph grow.
int64_t AddedNodes(const WholeCall& call);

// Reads, and so checks, the whole source. Only calls in `range` are counted, and passed to `visit`
// with the number of nodes that they add to the graph.
Summary Summarise(Recording& source, const CallRange& range,
                  const std::function<void(const WholeCall&, int64_t added_nodes)>& visit);

}  // namespace tfreplay
