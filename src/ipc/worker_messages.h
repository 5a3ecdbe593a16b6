// What a worker and its client say to each other: Start and Ready, then Commands and Replies.
#pragma once

#include "ipc/wire.h"

namespace tfreplay::ipc {

// The worker's end of the socket.
constexpr int kWorkerSocket = 3;

struct Confinement {
  std::string scratch;
  std::string working_directory;          // What the graphs' relative paths start from.
  std::vector<std::string> readable;      // Real files and folders that graphs may read.
  std::vector<std::string> installation;  // Where TensorFlow may load more of itself from.
};

struct Start {
  std::string library;
  std::string python_library;  // Loaded first, if TensorFlow needs it.
  std::optional<Confinement> confinement;
};

struct Ready {
  std::string error;
  std::string version;
  std::string op_list;
  bool known_layout = false;
  bool landlock = false;
  bool has_onednn_switch = false;
};

struct Call {
  CallId id = CallId::kNone;
  // The worker reads no further command until this one is done. Sent in a row, such calls run
  // back to back with no round trip between them.
  bool in_order = false;
  Request request;
};

struct DeleteSession {
  CallId session = CallId::kNone;
};

struct ChangeDirectory {
  std::string path;
};

using Command = std::variant<Call, DeleteSession, ChangeDirectory>;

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

  bool operator==(const FileNote&) const = default;
};

// With no id, it brings only the notes of calls that are taking long.
struct Reply {
  CallId id = CallId::kNone;
  int64_t duration_ns = 0;
  Response response;
  std::vector<FileNote> file_notes;  // Since the previous reply.
};

void Fields(Is<Confinement> auto& m, auto& visit) {
  visit(m.scratch, m.working_directory, m.readable, m.installation);
}
void Fields(Is<Start> auto& m, auto& visit) { visit(m.library, m.python_library, m.confinement); }
void Fields(Is<Ready> auto& m, auto& visit) {
  visit(m.error, m.version, m.op_list, m.known_layout, m.landlock, m.has_onednn_switch);
}
void Fields(Is<Call> auto& m, auto& visit) { visit(m.id, m.in_order, m.request); }
void Fields(Is<DeleteSession> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<ChangeDirectory> auto& m, auto& visit) { visit(m.path); }
void Fields(Is<FileNote> auto& m, auto& visit) { visit(m.kind, m.path, m.modified_ns); }
void Fields(Is<Reply> auto& m, auto& visit) {
  visit(m.id, m.duration_ns, m.response, m.file_notes);
}

}  // namespace tfreplay::ipc
