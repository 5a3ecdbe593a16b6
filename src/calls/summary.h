// Sums up a stream of calls: its processes, sessions, signatures, files and losses.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "calls/growth.h"
#include "calls/sample_counts.h"
#include "calls/whole_calls.h"

namespace tfreplay {

// What is counted over a range of calls.
struct CallTotals {
  struct SignatureUse {
    CallKind kind = CallKind::kRun;
    Signature signature;
    int64_t calls = 0;
    int64_t failed = 0;
    int64_t total_ns = 0;
  };

  std::vector<ProcessBegin> processes;  // Those that made calls.
  uint64_t calls = 0;
  uint64_t failed = 0;
  std::vector<CallId> unfinished;
  std::map<CallKind, uint64_t> calls_by_kind;
  size_t threads = 0;
  int64_t first_ns = 0;
  int64_t last_ns = 0;
  uint64_t fed_bytes = 0;
  uint64_t fetched_bytes = 0;
  std::vector<SignatureUse> signatures;  // The most time first.
};

struct Summary : CallTotals {
  struct Session {
    CallId id = CallId::kNone;
    std::string target;
    std::string config;  // ConfigProto.
    std::vector<Device> devices;
    int64_t nodes = 0;
    // Growth after the first run. Building ops inside a loop is a common reason for a slow program.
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

  SourceKind kind = SourceKind::kRecording;
  bool is_verified = true;  // All of the source was read, and not just its index.
  uint64_t last_call = 0;
  std::optional<ProgramEnd> program_end;
  std::vector<std::string> losses;

  std::map<OutsideKind, Data> outside_values;
  Data variables;
  std::map<std::string, FileSeen> files;  // By path: the event that reveals most about each.
  std::set<std::string> libraries;
  SampleCounts sample;
  uint64_t stateless_ops = 0;
  bool leaves_out_calls = false;

  std::vector<Session> sessions;
  Growth growth;  // Of all calls, whatever the range.

  [[nodiscard]] bool complete() const { return losses.empty(); }
};

// A source that may have an index, which holds its summary and says where its calls are.
class IndexedSource {
 public:
  virtual ~IndexedSource() = default;

  // Nothing if it has no sound index.
  virtual std::optional<Summary> StoredSummary() = 0;
  // StoredSummary must have succeeded first. Until it is rewound, the source then gives only the
  // calls in `range`, those that make callables and partial runs, and any damage that it meets.
  virtual void Seek(const CallRange& range) = 0;
  // Needs no index. Until it is rewound, the source leaves out both ends of these calls unread.
  virtual void PassOver(std::function<bool(CallId)> is_needless) = 0;
};

// How much the call made its session's graph, or its context's functions, grow.
int64_t AddedNodes(const WholeCall& call);

enum class Reading { kEverything, kByIndex };

// Only calls in `range` are counted and passed to `visit`, which may be null. kEverything reads the
// whole source, and so also finds any damage. kByIndex does the same if there is no index.
Summary Summarise(Recording& source, const CallRange& range, Reading reading,
                  const std::function<void(const WholeCall&)>& visit);

}  // namespace tfreplay
