#pragma once

#include <map>
#include <memory>
#include <set>

#include "base/file.h"
#include "calls/event_sink.h"

namespace tfreplay {

// Writes a TF_REPLAY_LOG_FILE log. That format holds no settings, versions, error codes or threads.
// Whatever it must lose that a replay would have doubted becomes an empty record, the log's own
// mark for a lost call, so that converting cannot turn `unverifiable` into a pass.
class StockLogWriter : public EventSink {
 public:
  explicit StockLogWriter(std::unique_ptr<OutputFile> file) : file_(std::move(file)) {}

  void Write(const Event& event) override;
  // Must come last: it gives up on the calls that have not ended.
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
