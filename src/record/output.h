// Writes the file of `record`, and decides which calls go into it. No failure here reaches the
// program: the user gets one warning, and later events are dropped.
#pragma once

#include <optional>

#include "calls/trimmer.h"
#include "format/recording_writer.h"
#include "record/flight_recorder.h"
#include "record/record.h"

namespace tfreplay {

// Call Open once, then Add for each event and FlushIfDue often, and Finish last. Not thread-safe.
class Output : private EventSink {
 public:
  // Counts into `result`. Both must outlive the output.
  Output(const RecordOptions& options, RecordResult& result);

  void Open();
  void Add(const Event& event);
  void FlushIfDue();
  void Finish(const ProgramEnd& end);

  // Starts or stops a recording that is driven by a signal.
  void Toggle(int64_t time_ns);
  [[nodiscard]] bool is_on() const { return is_on_; }

 private:
  [[nodiscard]] Keep Decide(const CallBegin& call) const;
  // For the events that are kept.
  void Write(const Event& event) override;
  void Flush() override;
  void Create();
  void Count(const Event& event);
  void StopAtLimit();
  void Try(const std::function<void()>& action);

  const RecordOptions& options_;
  RecordResult& result_;
  std::optional<Trimmer> trimmer_;
  // At most one of these is set.
  std::optional<RecordingWriter> writer_;
  std::optional<FlightRecorder> flight_;
  // An earlier recording stays until the first call comes. These are the events before that.
  std::optional<std::vector<Event>> held_;
  std::optional<Clock::time_point> flush_due_;
  uint64_t last_whole_call_ = 1;
  bool is_on_;
  std::vector<int64_t> toggled_ns_;
  bool is_full_ = false;
};

}  // namespace tfreplay
