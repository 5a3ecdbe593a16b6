// Reads one recorded process's ring, and turns its messages into events.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>

#include <string_view>
#include "calls/handle_names.h"
#include "ipc/hook_messages.h"
#include "ipc/ring.h"
#include "record/file_hasher.h"
#include "record/stretch_builder.h"
#include "tfreplay/recording.h"

namespace tfreplay {

class OpTable;

// The stream replaces the hook's sequence numbers and addresses by call numbers. A message that
// cannot be read becomes a Gap. A stretch of eager code may get results after its end, so the
// messages from that end on are held back until it is settled. `shared` must outlive the stream.
// Not thread-safe.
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
  void RequestSnapshot() {
    control().snapshot_from[0] = last_sequence_ + (HasOpenStretch() ? 2 : 1);
    ++control().stretch_breaks;
  }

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

  struct HeldMessage {
    std::string bytes;
    int64_t time_ns = 0;
    uint64_t awaited_stretch = 0;
  };

  void Read(std::string_view bytes, int64_t time_ns, bool may_hold);
  void ReleaseHeld();
  void Translate(ipc::StretchPart& part, int64_t time_ns);
  void Translate(ipc::StretchEnded& ended, int64_t time_ns);
  void EndStretches();
  [[nodiscard]] bool HasOpenStretch() const {
    return !stretches_.empty() && !stretches_.rbegin()->second.has_ended();
  }
  void Translate(ipc::Hello& hello, int64_t time_ns);
  void Translate(ipc::Began& began, int64_t time_ns);
  void Translate(ipc::Ended& ended, int64_t time_ns);
  void Translate(ipc::Deleted& deleted, int64_t time_ns);
  void Translate(ipc::JoinedLate& joined, int64_t time_ns);
  void Translate(ipc::CallsSkipped& skipped, int64_t time_ns);
  void Translate(ipc::Missed& missed, int64_t time_ns);
  void Translate(ipc::Took& took, int64_t time_ns);
  void Translate(DatasetInvocation& invocation, int64_t time_ns);
  void Translate(ipc::Released& released, int64_t time_ns);
  void Translate(ipc::StateRead& read, int64_t time_ns);
  void Translate(ipc::Saw& saw, int64_t time_ns);
  void Translate(FileContent& content, int64_t time_ns);
  void Translate(ipc::Loaded& loaded, int64_t time_ns);
  void Translate(ipc::Imported& imported, int64_t time_ns);
  void Translate(ipc::Traced& traced, int64_t time_ns);
  void DefineOps(const Request& request);
  uint64_t ResidentBytes(int64_t time_ns);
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
  std::map<uint64_t, StretchBuilder> stretches_;  // Until each has been emitted.
  std::deque<HeldMessage> held_;
  size_t defined_graph_ = 0;  // A hash.
  int64_t last_end_ns_ = 0;
  int64_t memory_read_ns_ = 0;
  uint64_t last_sequence_ = 0;
  uint64_t lost_ = 0;
  std::string working_directory_;
  std::string last_gap_;
  bool unreadable_ = false;
};

}  // namespace tfreplay
