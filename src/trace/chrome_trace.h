// Writes timelines in the JSON trace format of Chrome and Perfetto.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "base/file.h"
#include "tfreplay/recording.h"
#include "trace/lanes.h"
#include "trace/step_trace.h"

namespace tfreplay {

struct TraceDetail {
  bool dataflow = false;
  bool memory = false;

  [[nodiscard]] StepTrace::Keep needs() const {
    return memory ? StepTrace::Keep::kDetails : StepTrace::Keep::kTimes;
  }
};

struct CallSpan {
  CallId id = CallId::kNone;
  ProcessId process = ProcessId::kNone;
  std::string name;
  int64_t start_ns = 0;  // Since the Unix epoch.
  int64_t end_ns = 0;
  Code code = Code::kOk;
};

// Streams calls to one file, so memory is proportional to the largest call. The file appears only
// once it is finished. Every method throws Error if it cannot write. Not thread-safe.
class ChromeTrace {
 public:
  ChromeTrace(const fs::path& path, Overwrite overwrite, TraceDetail detail);

  void Add(const StepTrace& step, const std::optional<CallSpan>& call);
  void Finish();

 private:
  // A device, or the calls, of one recorded process.
  struct Track {
    int pid = 0;
    Lanes lanes;
  };
  struct Place {
    int pid;
    uint32_t lane;
  };

  Track& TrackOf(ProcessId process, const std::string& name);
  void AddCall(const CallSpan& call, const StepTrace& step);
  void AddOp(const OpRun& op, Place place, CallId call);
  void AddDataflow(const StepTrace& step, const std::vector<Place>& places);
  void AddMemory(const StepTrace& step, const std::vector<Track*>& tracks);

  // Leaves the event's object open.
  void BeginEvent(char phase, std::string_view category, std::string_view name, Place place,
                  int64_t time_us);
  // Appends JSON text, numbers, and Quoted strings.
  template <typename... Parts>
  void Put(const Parts&... parts);

  StagedFile staged_;
  std::unique_ptr<OutputFile> file_;
  TraceDetail detail_;
  std::string buffer_;
  std::map<std::pair<ProcessId, std::string>, Track> tracks_;
  uint64_t flows_ = 0;
  bool has_events_ = false;
};

}  // namespace tfreplay
