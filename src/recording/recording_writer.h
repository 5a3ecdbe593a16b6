#pragma once

#include "calls/event_sink.h"
#include "recording/block_writer.h"

namespace tfreplay {

// Appends events to a .tfreplay file. The file is finished by writing a ProgramEnd and flushing.
class RecordingWriter : public EventSink, private BlockWriter {
 public:
  explicit RecordingWriter(std::unique_ptr<OutputFile> file)
      : BlockWriter(std::move(file), kFileMagic) {}

  void Write(const Event& event) override { AddRecord(EncodeRecord(event, *this)); }
  void Flush() override { BlockWriter::Flush(); }

  using BlockWriter::LimitReached;
  using BlockWriter::SetLimit;
  using BlockWriter::size;
};

}  // namespace tfreplay
