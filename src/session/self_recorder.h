// Records a Session that was given `record_to`. The Session reports each call itself, so no library
// needs to be preloaded.
#pragma once

#include <mutex>

#include "core/environment.h"
#include "core/runtime_values.h"
#include "format/recording_writer.h"
#include "graph/op_table.h"

namespace tfreplay {

// Writes one Session's calls to a file. Each event is flushed, so a crash loses none. After a
// failed write it does nothing more, until Finish reports it. Thread-safe.
class SelfRecorder {
 public:
  SelfRecorder(std::unique_ptr<OutputFile> file, const RuntimeInfo& tensorflow,
               Environment environment);

  void Begin(CallId id, const Request& request);
  void End(CallId id, const Response& response);
  Status Finish();

 private:
  void Write(const Event& event);

  std::mutex mutex_;
  RecordingWriter writer_;
  OpTable unwritten_ops_;
  int64_t epoch_offset_ns_;
  Status status_;
};

}  // namespace tfreplay
