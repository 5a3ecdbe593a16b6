#pragma once

#include "calls/event_sink.h"
#include "calls/summariser.h"
#include "recording/block_writer.h"
#include "recording/index.h"

namespace tfreplay {

// Appends events to a .tfreplay file. The file is finished by writing a ProgramEnd and flushing.
class RecordingWriter : public EventSink, private BlockWriter {
 public:
  // Reading all of a file that is smaller takes no time, and checks it too.
  static constexpr uint64_t kSmallestIndexed = uint64_t{64} << 20;

  explicit RecordingWriter(std::unique_ptr<OutputFile> file)
      : BlockWriter(std::move(file), kFileMagic) {}

  void Write(const Event& event) override;
  void Flush() override;
  // For a finished file. It does nothing if the file is small, or the index would pass the limit.
  void AddIndex(uint64_t smallest = kSmallestIndexed);

  using BlockWriter::LimitReached;
  using BlockWriter::SetLimit;
  using BlockWriter::size;

 private:
  void EndSpanIfDue();

  std::optional<Summariser> summariser_{std::in_place};  // Given up if it grows too large.
  std::vector<RecordingIndex::Span> spans_{{}};          // The last is still open.
  uint64_t shortest_span_ = 1;
};

}  // namespace tfreplay
