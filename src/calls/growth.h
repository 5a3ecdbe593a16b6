// Finds the two usual reasons why a program is slow or grows: a tf.function that is traced again
// and again, and memory that rises from call to call.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tfreplay/recording.h"

namespace tfreplay {

struct Retracing {
  // What differs between one trace and the next. The numbers are stored in recordings.
  enum class Change : int32_t { kNothing = 0, kInput = 1, kConstant = 2, kOps = 3 };

  std::string function;  // As the program named it.
  uint64_t traces = 0;
  Change change = Change::kNothing;  // The commonest.
  std::string example;               // Of that change.
  // For all traces but the first: from the end of the call before to the end of its first run.
  int64_t cost_ns = 0;
  std::string source_line;  // Of a call, if it is known.
};

// A process's resident memory when a call had ended.
struct MemoryPoint {
  CallId call = CallId::kNone;
  uint64_t bytes = 0;
};

struct Growth {
  std::vector<Retracing> retracings;  // The costliest first.
  std::vector<MemoryPoint> memory;    // A few hundred at most, of the process that grew largest.

  // The bytes that each call adds, once the program has warmed up. Nothing unless the rise is
  // steady.
  [[nodiscard]] std::optional<double> LeakPerCall() const;
};

// Its memory is bounded by the number of functions. Not thread-safe.
class GrowthWatch {
 public:
  void Begin(const CallBegin& begin);
  void End(const CallEnd& end);
  [[nodiscard]] Growth Result() const;

 private:
  struct Trace {
    int64_t since_ns = 0;
    size_t ops = 0;                           // A hash.
    std::map<std::string, size_t> constants;  // Likewise, by node.
    std::vector<std::string> inputs;
    std::string first_line;  // Tells two functions of one name apart.
  };
  struct Family {
    Retracing retracing;
    Trace latest;
    std::map<Retracing::Change, std::pair<uint64_t, std::string>> changes;
  };
  struct Process {
    int64_t last_end_ns = 0;
    std::map<std::string, Trace> not_yet_run;
    std::vector<MemoryPoint> memory;
    uint64_t readings = 0;
    uint64_t stride = 1;
  };
  struct OpenCall {
    ProcessId process = ProcessId::kNone;
    Family* retraced = nullptr;
    int64_t since_ns = 0;
  };

  static Trace TraceIn(const Request& request);
  static void NoteChange(const Trace& trace, Family& family);
  void NoteFirstRun(const Request& request, Trace trace, OpenCall& call);

  std::map<ProcessId, Process> processes_;
  std::map<std::tuple<ProcessId, std::string, std::string>, Family> families_;
  std::map<CallId, OpenCall> open_;
};

}  // namespace tfreplay
