// Keeps only the latest calls, and the state that they need, for `record --last`.
//
// At a snapshot it starts a second file, copies into it the calls that no snapshot can replace, and
// from then on writes to both. Once the second file has enough calls, it takes the first one's
// name. So that name holds a recording that replays, whenever the recorder is killed.
#pragma once

#include <memory>

#include "base/clock.h"
#include "base/file.h"
#include "calls/trimmer.h"
#include "format/recording_writer.h"

namespace tfreplay {

class FlightRecorder : public EventSink {
 public:
  FlightRecorder(const fs::path& path, Overwrite overwrite, uint64_t calls);

  void Write(const Event& event) override;
  void Flush() override;

  // After the last event: cuts the file down to the calls that were asked for. Returns how many
  // it then holds.
  uint64_t Finish();

 private:
  struct Segment {
    explicit Segment(std::unique_ptr<OutputFile> file);

    RecordingWriter writer;
    Trimmer trimmer;
  };

  void StartNext();
  void ScheduleNext(Clock::duration cost, Clock::duration structure_cost);

  fs::path path_;
  uint64_t calls_;
  uint64_t last_call_ = 0;
  uint64_t started_after_ = 0;  // Up to this call, the newest file holds only Keep::kStructure.
  bool is_in_snapshot_ = false;
  std::unique_ptr<Segment> current_;
  std::unique_ptr<Segment> next_;
  std::optional<StagedFile> next_file_;
  Clock::time_point next_start_;
  Clock::duration least_cost_ = Clock::duration::max();  // The quickest StartNext so far.
};

}  // namespace tfreplay
