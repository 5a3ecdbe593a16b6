// What the hook tells the collector, through a ring.
#pragma once

#include "core/environment.h"
#include "ipc/wire.h"

namespace tfreplay::ipc {

// Holds "SOCKET:SECRET" in a recorded program's environment.
constexpr const char* kCollectorVariable = "TFREPLAY_COLLECTOR";

// The first message of every process.
struct Hello {
  std::string executable;
  std::string working_directory;
  std::string tensorflow_version;
  Environment environment;
  std::string op_list;
  int32_t cores = 0;
};

// The hook keeps no tables: it names sessions and handles as TensorFlow does, and the collector
// turns those into call numbers.
struct Began {
  uint64_t sequence = 0;  // Pairs this with its Ended.
  int64_t thread = 0;
  uint64_t session = 0;
  std::string handle;
  std::string working_directory;
  Request request;
};

struct Ended {
  uint64_t sequence = 0;
  uint64_t new_session = 0;
  std::string new_handle;
  Response response;
};

struct Deleted {
  uint64_t session = 0;
};

struct Missed {
  std::string reason;
};

using HookMessage = std::variant<Hello, Began, Ended, Deleted, Missed>;

void Fields(Is<Hello> auto& m, auto& visit) {
  visit(m.executable, m.working_directory, m.tensorflow_version, m.environment, m.op_list, m.cores);
}
void Fields(Is<Began> auto& m, auto& visit) {
  visit(m.sequence, m.thread, m.session, m.handle, m.working_directory, m.request);
}
void Fields(Is<Ended> auto& m, auto& visit) {
  visit(m.sequence, m.new_session, m.new_handle, m.response);
}
void Fields(Is<Deleted> auto& m, auto& visit) { visit(m.session); }
void Fields(Is<Missed> auto& m, auto& visit) { visit(m.reason); }

}  // namespace tfreplay::ipc
