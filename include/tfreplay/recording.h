// Declares the stream of events that every command reads. Each source of calls becomes this stream:
// our recording, a stock TF_REPLAY_LOG_FILE log, a Serving log, or a model with inputs. A call is
// two events, a CallBegin and a CallEnd, so that calls may overlap.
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
#include "tfreplay/outside_value.h"

namespace tfreplay {

// Processes are numbered from 1, in the order in which they first used TensorFlow.
enum class ProcessId : uint32_t { kNone = 0 };

struct Machine {
  std::string cpu_model;
  std::vector<std::string> cpu_features;
  int32_t cores = 0;
};

// What a source holds of a process besides its calls.
struct Captures {
  bool values = false;  // Every OutsideValue but draws.
  bool draws = false;
  bool files = false;
  bool dataset_functions = false;  // A sample of their invocations.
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
  Captures captures;
  std::string tensorflow_library;  // The path of the one that holds the C API.
};

struct ProcessEnd {
  ProcessId process = ProcessId::kNone;
  uint64_t stateless_ops = 0;        // Eager ops that touched no state, and were left out.
  uint64_t dataset_invocations = 0;  // Sampled or not.
  // With `record --sample`: the calls that were not in the sample, and those that found the buffer
  // full. None of them changed any state.
  uint64_t unsampled_calls = 0;
  uint64_t dropped_calls = 0;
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
  uint64_t resident_bytes = 0;  // Of its process, soon afterwards. 0 if it was not measured.
};

struct SessionDeleted {
  ProcessId process = ProcessId::kNone;
  CallId session = CallId::kNone;
};

// An op took a value from outside its graph.
struct ValueTaken {
  ProcessId process = ProcessId::kNone;
  // kNone if the call is not known: the op may belong to any call that is running, or to a
  // dataset's thread.
  CallId call = CallId::kNone;
  OutsideValue value;
};

// One invocation of a dataset's function, such as a map's, from a sample that covers every
// function. It is no call, and has no number. It holds all that a replay needs to run the function
// by itself.
struct DatasetInvocation {
  ProcessId process = ProcessId::kNone;
  uint64_t function = 0;  // Tells the functions of one process apart, which their names may not.
  std::string name;
  std::string callee;  // NameAttrList.
  std::string graph;   // GraphDef, with only a library: the function, and those that it calls.
  // In both, a variant is in TensorFlow's encoding, and an empty Optional stands for a dataset.
  std::vector<Tensor> arguments;
  std::vector<Tensor> captured;
  Status status;
  std::vector<Tensor> results;
  std::vector<OutsideValue> values;
};

// The program has dropped its last reference to each of these handles.
struct HandlesReleased {
  ProcessId process = ProcessId::kNone;
  CallId session = CallId::kNone;
  std::vector<HandleId> handles;
};

// The values of variables and tables, which the recorder read between two calls. A large snapshot
// comes in several events.
struct Snapshot {
  // Whether a replay compares its own variables with these values, or assigns the values to them.
  // The numbers are stored in recordings.
  enum class Use : int32_t { kCompare = 0, kRestore = 1 };
  struct Entry {
    std::string name;  // In a Session, the tensor that was fetched.
    HandleId handle = HandleId::kNone;
    std::vector<Tensor> values;  // A variable's value, or a table's keys and values.
  };

  ProcessId process = ProcessId::kNone;
  CallId session = CallId::kNone;
  Use use = Use::kCompare;
  bool raced = false;  // Other calls ran while the values were read.
  std::vector<Entry> entries;
};

// The user asked for only some calls, and calls that changed this session's state were left out
// before this point. A replay uses recorded values in place of the session's iterators, queues and
// random counters, and restores its variables from a Snapshot.
struct CallsLeftOut {
  ProcessId process = ProcessId::kNone;
  CallId session = CallId::kNone;
  bool wrote_variables = false;
};

// What TensorFlow found at a path. The event comes again if TensorFlow later finds something else
// there.
struct FileSeen {
  // The numbers are stored in recordings.
  enum class Kind : int32_t {
    kAbsent = 0,
    kUnread = 1,  // TensorFlow checked that the file exists, and did not read it.
    kBundled = 2,
    kHashed = 3,  // Too large to bundle.
    kFolder = 4,
    kListed = 5,
  };

  uint64_t id = 0;
  std::string path;  // Absolute.
  Kind kind = Kind::kAbsent;
  uint64_t size = 0;
  bool written_by_calls = false;   // An earlier call wrote it, and nothing else has since.
  std::vector<std::string> names;  // Of a listed folder.
  std::string written_as;  // The path that the call wrote, if the program has moved the file since.
};

// The next part of a bundled file, or the XXH3-128 of a hashed one.
struct FileContent {
  uint64_t file = 0;
  Bytes bytes;
};

// The program loaded a library of ops.
struct LibraryLoaded {
  ProcessId process = ProcessId::kNone;
  std::string path;
  std::vector<std::string> ops;  // Those that it added. Empty if they are not known.
};

// The program imported Keras, or another Python package that builds on TensorFlow.
struct PackageLoaded {
  ProcessId process = ProcessId::kNone;
  std::string name;
  std::string version;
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

  [[nodiscard]] bool failed() const { return exit_code != 0 || signal != 0; }
};

// Bytes that cannot be read. Events may follow, from the next sound part of the file.
struct Damage {
  enum class Kind { kTornTail, kCorruption };
  Kind kind = Kind::kCorruption;
  uint64_t offset = 0;
  std::string reason;
};

// Later versions add kinds of event, so handle those that you need and ignore the rest.
using Event = std::variant<ProcessBegin, ProcessEnd, DirectoryChanged, OpDefinitions, CallBegin,
                           CallEnd, SessionDeleted, Gap, ProgramEnd, Damage, ValueTaken,
                           HandlesReleased, Snapshot, CallsLeftOut, FileSeen, FileContent,
                           LibraryLoaded, DatasetInvocation, PackageLoaded>;

enum class SourceKind { kRecording, kStockLog, kModel, kPredictionLog };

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
  // The version in a .tfreplay file's header, or 0 for any other source.
  [[nodiscard]] virtual uint32_t format_version() const { return 0; }
  // Folders that are part of the source, such as a model's own.
  [[nodiscard]] virtual std::vector<std::filesystem::path> own_folders() const { return {}; }

  // Another reader of the same events, or null if there can be none. Without one, a replay cannot
  // run a call again to tell rounding from a fault. Thread-safe. Throws Error.
  [[nodiscard]] virtual std::unique_ptr<Recording> Reopen() const { return nullptr; }

  // The next event, or nothing at the end.
  virtual std::optional<Event> Next() = 0;
  // Goes back to the first event. `values` holds until the next Rewind.
  virtual void Rewind(TensorValues values) = 0;
};

}  // namespace tfreplay
