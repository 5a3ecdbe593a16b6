#pragma once

#include <deque>
#include <memory>

#include "base/file.h"
#include "recording/block.h"
#include "recording/record_codec.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Reads a .tfreplay file. It steps over piece blocks, and reads one only for a record that needs
// it.
class RecordingReader : public Recording, private BlobReader {
 public:
  static bool Recognises(const InputFile& file);

  // Throws Error if the file's header is damaged or from a later version.
  explicit RecordingReader(std::unique_ptr<InputFile> file);

  [[nodiscard]] SourceKind kind() const override { return SourceKind::kRecording; }
  std::optional<Event> Next() override;
  void Rewind(TensorValues values) override;

 private:
  void ReadRecord();
  void ReadBlock();
  void SkipToNextHeader();
  bool ReadContent(uint64_t offset, const BlockHeader& header, char* out);
  std::optional<Bytes> Load(stored::Blob& blob, Use use) override;
  void Report(uint64_t offset, std::string reason);

  std::unique_ptr<InputFile> file_;
  BlockCodec codec_;
  TensorValues values_ = TensorValues::kRead;
  uint64_t offset_ = kFileHeaderSize;  // Of the next block.
  uint64_t records_offset_ = 0;
  std::string records_;
  std::string_view unread_;
  std::deque<Event> ready_;
  bool finished_ = false;  // A ProgramEnd was read, or the lack of one reported.
};

}  // namespace tfreplay
