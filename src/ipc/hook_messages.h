// Declares the messages that the hook sends to the collector through a ring. The collector's
// ProcessStream turns them into events. A member is sent only if its struct's Fields overload lists
// it.
#pragma once

#include "core/environment.h"
#include "ipc/stretch_messages.h"
#include "ipc/wire.h"
#include "tfreplay/recording.h"

namespace tfreplay::ipc {

// The hook's AddFunction has each function's name and GraphDebugInfo in this field of its `places`.
constexpr uint32_t kStackTracesField = 1;

// Holds "SOCKET:SECRET" in a recorded program's environment.
constexpr const char* kCollectorVariable = "TFREPLAY_COLLECTOR";
constexpr const char* kHookName = "libtfreplay_hook.so";

// The first message of every process.
struct Hello {
  std::string executable;
  std::string working_directory;
  std::string tensorflow_version;
  Environment environment;
  std::string op_list;
  int32_t cores = 0;
  Captures captures;
  std::string tensorflow_library;
};

// A call has begun. The hook names sessions, contexts, callables and partial runs as TensorFlow
// does, by address or handle, and the collector turns those names into call numbers.
struct Began {
  uint64_t sequence = 0;  // Pairs this with its Ended.
  int64_t thread = 0;
  uint64_t session = 0;
  std::string handle;
  Bytes working_directory;
  Request request;
};

struct Ended {
  uint64_t sequence = 0;
  uint64_t new_session = 0;
  std::string new_handle;
  Response response;
};

// A traced call's RunMetadata. It comes before the call's Ended.
struct Traced {
  uint64_t sequence = 0;
  Bytes run_metadata;
};

struct Deleted {
  uint64_t session = 0;
};

// The hook failed to record something. This becomes a Gap.
struct Missed {
  std::string reason;
};

// A kernel took a value from outside its graph.
struct Took {
  uint64_t sequence = 0;  // 0 if the call is not known.
  OutsideValue value;
};

struct Released {
  uint64_t session = 0;
  HandleId handle = HandleId::kNone;
};

struct StateRead {
  uint64_t session = 0;
  Snapshot snapshot;
};

// TensorFlow used a path. The file's id is unique only within its process.
struct Saw {
  FileSeen file;
  int64_t modified_ns = 0;
};

// The program loaded a library of ops.
struct Loaded {
  std::string path;
  std::vector<std::string> ops;
};

// The program imported a Python package.
struct Imported {
  std::string name;
  std::string version;
};

// The context's iterators and random counters moved before its recording began.
struct JoinedLate {
  uint64_t session = 0;
};

// Calls were left out during a pause. Later ones keep the numbers that they have in the whole run.
struct CallsSkipped {
  uint64_t count = 0;
};

using HookMessage = std::variant<Hello, Began, Ended, Deleted, Missed, Took, Released, StateRead,
                                 Saw, FileContent, Loaded, Traced, DatasetInvocation, StretchPart,
                                 StretchEnded, Imported, JoinedLate, CallsSkipped>;

void Fields(Is<Hello> auto& m, auto& visit) {
  visit(m.executable, m.working_directory, m.tensorflow_version, m.environment, m.op_list, m.cores,
        m.captures.values, m.captures.draws, m.captures.files, m.captures.dataset_functions,
        m.tensorflow_library);
}
void Fields(Is<Began> auto& m, auto& visit) {
  visit(m.sequence, m.thread, m.session, m.handle, m.working_directory, m.request);
}
void Fields(Is<Ended> auto& m, auto& visit) {
  visit(m.sequence, m.new_session, m.new_handle, m.response);
}
void Fields(Is<Traced> auto& m, auto& visit) { visit(m.sequence, m.run_metadata); }
void Fields(Is<Deleted> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<JoinedLate> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<CallsSkipped> auto& m, auto& visit) { visit(m.count); }
void Fields(Is<Missed> auto& m, auto& visit) { visit(m.reason); }
void Fields(Is<Took> auto& m, auto& visit) { visit(m.sequence, m.value); }
void Fields(Is<DatasetInvocation> auto& m, auto& visit) {
  visit(m.function, m.name, m.callee, m.graph, m.arguments, m.captured, m.status, m.results,
        m.values);
}
void Fields(Is<Released> auto& m, auto& visit) { visit(m.session, m.handle); }
void Fields(Is<Snapshot::Entry> auto& m, auto& visit) { visit(m.name, m.handle, m.values); }
void Fields(Is<StateRead> auto& m, auto& visit) {
  visit(m.session, m.snapshot.use, m.snapshot.raced, m.snapshot.entries);
}
void Fields(Is<Saw> auto& m, auto& visit) {
  auto& file = m.file;
  visit(file.id, file.path, file.kind, file.size, file.written_by_calls, file.names,
        file.written_as, m.modified_ns);
}
void Fields(Is<FileContent> auto& m, auto& visit) { visit(m.file, m.bytes); }
void Fields(Is<Loaded> auto& m, auto& visit) { visit(m.path, m.ops); }
void Fields(Is<Imported> auto& m, auto& visit) { visit(m.name, m.version); }

}  // namespace tfreplay::ipc
