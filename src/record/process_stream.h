// Reads one recorded process's ring, and turns its messages into events.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include <string_view>
#include "calls/handle_names.h"
#include "ipc/hook_messages.h"
#include "ipc/ring.h"
#include "record/file_hasher.h"
#include "tfreplay/recording.h"

namespace tfreplay {

class OpTable;

// The stream replaces the hook's sequence numbers and addresses by call numbers. A message that
// cannot be read becomes a Gap. `shared` must outlive the stream. Not thread-safe.
class ProcessStream {
 public:
  // What all processes of a recording share.
  struct Shared {
    std::function<void(const Event&)> emit;
    Machine machine;
    int64_t epoch_offset_ns = 0;
    uint64_t calls = 0;
    uint32_t processes = 0;
    FileHasher hasher;
    std::function<void(CallId, std::string_view run_metadata)> trace;
  };

  ProcessStream(pid_t pid, int ring_descriptor, Shared& shared);
  ~ProcessStream();

  [[nodiscard]] pid_t pid() const { return pid_; }

  [[nodiscard]] ipc::Control& control() const { return ring_.control(); }
  void RequestSnapshot() { control().snapshot_from[0] = last_sequence_ + 1; }

  // When the next message was sent, if there is one.
  std::optional<int64_t> NextTime();
  void TranslateNext();
  void ReportGap(const std::string& reason);
  // Call it once, after the last message.
  void Finish();

 private:
  struct OpenCall {
    CallId id;
    CallId session;
  };

  void Translate(ipc::Hello& hello, int64_t time_ns);
  void Translate(ipc::Began& began, int64_t time_ns);
  void Translate(ipc::Ended& ended, int64_t time_ns);
  void Translate(ipc::Deleted& deleted, int64_t time_ns);
  void Translate(ipc::Missed& missed, int64_t time_ns);
  void Translate(ipc::Took& took, int64_t time_ns);
  void Translate(DatasetInvocation& invocation, int64_t time_ns);
  void Translate(ipc::Released& released, int64_t time_ns);
  void Translate(ipc::StateRead& read, int64_t time_ns);
  void Translate(ipc::Saw& saw, int64_t time_ns);
  void Translate(FileContent& content, int64_t time_ns);
  void Translate(ipc::Loaded& loaded, int64_t time_ns);
  void Translate(ipc::Traced& traced, int64_t time_ns);
  void DefineOps(const Request& request);
  // Makes a process's own file id unique in the recording.
  [[nodiscard]] uint64_t FileId(uint64_t own_id) const {
    return own_id << 24 | static_cast<uint64_t>(id_);
  }
  void NoteLosses(uint64_t lost);

  pid_t pid_;
  ipc::RingReader ring_;
  Shared& shared_;
  ProcessId id_ = ProcessId::kNone;
  std::unique_ptr<OpTable> unwritten_ops_;
  HandleNames names_;
  std::unordered_map<uint64_t, OpenCall> open_;
  uint64_t last_sequence_ = 0;
  uint64_t lost_ = 0;
  std::string working_directory_;
  std::string last_gap_;
  bool unreadable_ = false;
};

}  // namespace tfreplay
