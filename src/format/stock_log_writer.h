// Writes a stream of events as a TF_REPLAY_LOG_FILE log. That format holds no settings, versions,
// error codes or threads.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/file.h"
#include "calls/event_sink.h"

namespace tfreplay {

// A gap, or a call that the log cannot hold, becomes an empty record, which is the log's own mark
// for a lost call. So converting cannot turn `unverifiable` into a pass. Unlike other sinks, this
// keeps a call's feeds until its end, so they must not be borrowed.
class StockLogWriter : public EventSink {
 public:
  explicit StockLogWriter(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  void Write(const Event& event) override;
  // Must come last, since it marks the calls that have not ended as lost.
  void Flush() override;

 private:
  void WriteCall(CallBegin begin, const CallEnd& end);

  void MarkLoss();

  std::unique_ptr<OutputFile> file_;
  std::map<CallId, CallBegin> open_;
  bool has_session_ = false;
  bool has_unmarked_loss_ = false;
};

}  // namespace tfreplay
