// Writes a stream of events to a .tfreplay file.
#pragma once

#include "calls/event_sink.h"
#include "calls/summariser.h"
#include "format/block_writer.h"
#include "format/index.h"

namespace tfreplay {

// To finish the file, write a ProgramEnd and then call Flush or AddIndex. The destructor does not
// flush. Not thread-safe.
class RecordingWriter : public EventSink, private BlockWriter {
 public:
  // A smaller file gets no index: reading all of it is quick, and also checks it for damage.
  static constexpr uint64_t kSmallestIndexed = uint64_t{64} << 20;

  explicit RecordingWriter(std::unique_ptr<OutputFile> file)
      : BlockWriter(std::move(file), kFileMagic) {}

  void Write(const Event& event) override;
  void Flush() override;
  // Must come last. It only flushes if the file is small or unfinished, or if the index would pass
  // the limit.
  void AddIndex(uint64_t smallest = kSmallestIndexed);

  using BlockWriter::AwaitFlushed;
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
