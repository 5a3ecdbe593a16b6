// What a worker and its client say to each other: Start and Ready, then Commands and Replies.
#pragma once

#include "ipc/wire.h"

namespace tfreplay::ipc {

// The worker's end of the socket.
constexpr int kWorkerSocket = 3;

// The folders under the scratch folder that stand for the root, in the order in which a graph's
// paths are looked up.
constexpr const char* kWrittenTree = "files";
constexpr const char* kBundledTree = "bundled";
constexpr const char* kSeenTree = "seen";  // Empty stand-ins, for listings and probes.

struct Confinement {
  std::string scratch;
  std::string working_directory;          // What the graphs' relative paths start from.
  std::vector<std::string> readable;      // Real files and folders that graphs may read.
  std::vector<std::string> installation;  // Where TensorFlow may load more of itself from.
  bool has_network = false;
};

struct Start {
  std::string library;
  std::string python_library;  // Loaded first, if TensorFlow needs it.
  std::optional<Confinement> confinement;
  std::vector<std::string> op_libraries;
  bool takes_supplies = false;    // Whether calls may come with a Supply.
  bool observes_kernels = false;  // Whether calls may ask for their kernels' times.
  bool watches = false;           // Whether it has a kTapSocket.
};

struct Ready {
  std::string error;
  std::string version;
  std::string op_list;
  bool known_layout = false;
  bool landlock = false;
  bool has_onednn_switch = false;
  bool takes_supplies = false;
  bool has_eager = false;
  bool seccomp = false;  // Whether the network is closed.
};

// The recorded values that one call may take from outside its graph. Python's results, readings
// and the draws of unseeded ops are always given; the rest on request. Calls with supplies must
// not overlap.
struct Supply {
  std::vector<OutsideValue> values;
  bool gives_draws = false;
  bool gives_seeded_draws = false;
  bool gives_iterators = false;
  bool gives_queues = false;
  bool is_unfinished = false;  // Where the values end, the real kernels take over.

  [[nodiscard]] bool Gives(const OutsideValue& value) const {
    switch (value.kind) {
      case OutsideKind::kIterator:
        return gives_iterators;
      case OutsideKind::kQueue:
        return gives_queues;
      case OutsideKind::kDraws:
        return gives_draws;
      // A dataset that runs for real keeps its own count.
      case OutsideKind::kSeededDraws:
        return gives_seeded_draws && (value.direct || gives_iterators);
      default:
        return true;
    }
  }
};

struct SupplyUse {
  struct Taken {
    uint64_t value = 0;          // Its place in the supply.
    std::vector<Tensor> inputs;  // Empty if they are bit for bit the recorded ones.
  };
  struct Op {
    std::string node;
    std::string op;
  };

  std::vector<Taken> taken;
  std::optional<Op> unsupplied;  // It failed for want of a value.
  std::optional<Op> guessed;     // It may have got another value than it had.
};

// Runs a call again and again, with no round trip between the runs.
struct Burst {
  uint32_t most_runs = 1;          // On each thread.
  int64_t longest_ns = INT64_MAX;  // After that, no run starts but a thread's first.
  uint32_t threads = 1;            // One, if the call has a supply.
  bool keeps_outputs = false;
};

struct Call {
  CallId id = CallId::kNone;
  // The worker reads no further command until this one is done. Sent in a row, such calls run
  // back to back with no round trip between them.
  bool in_order = false;
  Request request;
  std::optional<Supply> supply;
  bool times_kernels = false;  // The response's RunMetadata then holds their times.
  std::optional<Burst> burst;  // It stops at an error, which is then the response.
  bool is_watched = false;
};

// Counts the bytes of the tensors in host memory.
struct MeterMemory {
  enum class Action : uint8_t { kStart, kStop, kClearPeak };
  Action action = Action::kStart;
};

struct ReleaseHandles {
  CallId session = CallId::kNone;
  std::vector<HandleId> handles;
};

struct DeleteSession {
  CallId session = CallId::kNone;
};

struct ChangeDirectory {
  std::string path;
};

using Command = std::variant<Call, DeleteSession, ChangeDirectory, ReleaseHandles, MeterMemory>;

// A real path that a confined TensorFlow asked for.
struct FileNote {
  enum class Kind : uint8_t {
    // Not allowed, and so said not to exist.
    kRefusedProbe,
    kRefusedFile,
    kRefusedFolder,
    // Allowed.
    kMissing,
    kRead,
    kListed,
  };
  Kind kind = Kind::kRefusedProbe;
  std::string path;
  int64_t modified_ns = 0;
  std::string asked;  // The path as the graph gave it, made absolute.

  bool operator==(const FileNote&) const = default;
};

// With no id, it brings only the notes of calls that are taking long.
struct Reply {
  CallId id = CallId::kNone;
  int64_t duration_ns = 0;
  Response response;
  std::vector<FileNote> file_notes;  // Since the previous reply.
  SupplyUse supply_use;
  int64_t start_ns = 0;         // Since the Unix epoch.
  std::vector<int64_t> run_ns;  // Of a burst, whose whole time is `duration_ns`.
  int64_t peak_bytes = -1;      // Since the last MeterMemory; -1 if they are not counted.
};

void Fields(Is<Confinement> auto& m, auto& visit) {
  visit(m.scratch, m.working_directory, m.readable, m.installation, m.has_network);
}
void Fields(Is<Start> auto& m, auto& visit) {
  visit(m.library, m.python_library, m.confinement, m.op_libraries, m.takes_supplies,
        m.observes_kernels, m.watches);
}
void Fields(Is<Ready> auto& m, auto& visit) {
  visit(m.error, m.version, m.op_list, m.known_layout, m.landlock, m.has_onednn_switch,
        m.takes_supplies, m.has_eager, m.seccomp);
}
void Fields(Is<Supply> auto& m, auto& visit) {
  visit(m.values, m.gives_draws, m.gives_seeded_draws, m.gives_iterators, m.gives_queues,
        m.is_unfinished);
}
void Fields(Is<SupplyUse::Taken> auto& m, auto& visit) { visit(m.value, m.inputs); }
void Fields(Is<SupplyUse::Op> auto& m, auto& visit) { visit(m.node, m.op); }
void Fields(Is<SupplyUse> auto& m, auto& visit) { visit(m.taken, m.unsupplied, m.guessed); }
void Fields(Is<ReleaseHandles> auto& m, auto& visit) { visit(m.session, m.handles); }
void Fields(Is<Burst> auto& m, auto& visit) {
  visit(m.most_runs, m.longest_ns, m.threads, m.keeps_outputs);
}
void Fields(Is<Call> auto& m, auto& visit) {
  visit(m.id, m.in_order, m.request, m.supply, m.times_kernels, m.burst, m.is_watched);
}
void Fields(Is<MeterMemory> auto& m, auto& visit) { visit(m.action); }
void Fields(Is<DeleteSession> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<ChangeDirectory> auto& m, auto& visit) { visit(m.path); }
void Fields(Is<FileNote> auto& m, auto& visit) { visit(m.kind, m.path, m.modified_ns, m.asked); }
void Fields(Is<Reply> auto& m, auto& visit) {
  visit(m.id, m.duration_ns, m.response, m.file_notes, m.supply_use, m.start_ns, m.run_ns,
        m.peak_bytes);
}

}  // namespace tfreplay::ipc
