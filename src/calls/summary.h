// What a stream of calls holds, in brief.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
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
    bool is_eager = false;
    int64_t functions = 0;
  };

  // How much of one sort of data the source holds, before repeats are taken out.
  struct Data {
    uint64_t count = 0;
    uint64_t bytes = 0;
  };

  struct SignatureUse {
    CallKind kind = CallKind::kRun;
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

  std::map<OutsideKind, Data> outside_values;
  Data variables;
  std::map<std::string, FileSeen> files;  // By path; the most telling sight of each.
  std::set<std::string> libraries;
  uint64_t stateless_ops = 0;
  bool leaves_out_calls = false;

  std::vector<Session> sessions;
  std::vector<SignatureUse> signatures;  // The most time first.

  [[nodiscard]] bool complete() const { return losses.empty(); }
};

// How much the call made its session's graph, or its context's functions, grow.
int64_t AddedNodes(const WholeCall& call);

// Reads, and so checks, the whole source. Only calls in `range` are counted, and passed to `visit`
// with the number of nodes that they add to the graph.
Summary Summarise(Recording& source, const CallRange& range,
                  const std::function<void(const WholeCall&, int64_t added_nodes)>& visit);

}  // namespace tfreplay
