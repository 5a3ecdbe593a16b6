// A stream of calls: our recording, a stock TF_REPLAY_LOG_FILE log, or a model with inputs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tfreplay/call.h"

namespace tfreplay {

// Processes are numbered from 1, in the order in which they first used TensorFlow.
enum class ProcessId : uint32_t { kNone = 0 };

struct Machine {
  std::string cpu_model;
  std::vector<std::string> cpu_features;
  int32_t cores = 0;
};

// Comes before a process's first call. What a source does not know is empty.
struct ProcessBegin {
  ProcessId process = ProcessId::kNone;
  int32_t pid = 0;
  std::string executable;
  std::string working_directory;
  std::string tensorflow_version;
  std::map<std::string, std::string> environment;  // Only what steers TensorFlow.
  Machine machine;
};

struct ProcessEnd {
  ProcessId process = ProcessId::kNone;
};

struct DirectoryChanged {
  ProcessId process = ProcessId::kNone;
  std::string working_directory;
};

// How the recorded TensorFlow defines the ops that the next graph brings in.
struct OpDefinitions {
  ProcessId process = ProcessId::kNone;
  std::string op_list;  // OpList.
};

struct CallBegin {
  CallId id = CallId::kNone;
  ProcessId process = ProcessId::kNone;
  int64_t thread = 0;
  int64_t time_ns = 0;  // Since the Unix epoch.
  Request request;
};

// A call that has no CallEnd is unfinished: the program died or hung in it.
struct CallEnd {
  CallId id = CallId::kNone;
  int64_t time_ns = 0;
  Response response;
};

struct SessionDeleted {
  ProcessId process = ProcessId::kNone;
  CallId session = CallId::kNone;
};

// Something happened in the program that the stream does not hold.
struct Gap {
  ProcessId process = ProcessId::kNone;
  std::string reason;
};

// The last event of a finished recording.
struct ProgramEnd {
  int32_t exit_code = 0;
  int32_t signal = 0;
};

// Bytes that cannot be read. Events may follow, from the next sound part of the file.
struct Damage {
  enum class Kind { kTornTail, kCorruption };
  Kind kind = Kind::kCorruption;
  uint64_t offset = 0;
  std::string reason;
};

// Later versions add kinds of event, so look for those that you need and pass over the rest.
using Event = std::variant<ProcessBegin, ProcessEnd, DirectoryChanged, OpDefinitions, CallBegin,
                           CallEnd, SessionDeleted, Gap, ProgramEnd, Damage>;

enum class SourceKind { kRecording, kStockLog, kModel };

// kSkip leaves large tensors opaque, which makes a pass over a big file cheap.
enum class TensorValues { kRead, kSkip };

// Reads one event at a time, so memory follows the largest call. Not thread-safe.
class Recording {
 public:
  // Opens a recording or a stock log, told apart by content. Throws Error.
  static std::unique_ptr<Recording> Open(const std::filesystem::path& path);

  Recording() = default;
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  virtual ~Recording() = default;

  [[nodiscard]] virtual SourceKind kind() const = 0;
  // Folders that are part of the source, such as a model's own.
  [[nodiscard]] virtual std::vector<std::filesystem::path> own_folders() const { return {}; }

  // The next event, or nothing at the end.
  virtual std::optional<Event> Next() = 0;
  virtual void Rewind(TensorValues values) = 0;
};

}  // namespace tfreplay
