#pragma once

#include <memory>
#include <unordered_map>

#include "base/file.h"
#include "calls/event_sink.h"
#include "recording/block.h"
#include "recording/record_codec.h"

namespace tfreplay {

// Appends events to a .tfreplay file. The file is finished by writing a ProgramEnd and flushing.
// After an error, what was flushed before stays readable. Not thread-safe.
class RecordingWriter : public EventSink, private BlobWriter {
 public:
  explicit RecordingWriter(std::unique_ptr<OutputFile> file);

  void Write(const Event& event) override;
  void Flush() override;

  [[nodiscard]] uint64_t size() const { return size_; }

  // An event that would take the file past the limit is not written, and all before it stay whole.
  struct LimitReached {};
  void SetLimit(uint64_t bytes) { limit_ = bytes; }

 private:
  struct LowBits {
    size_t operator()(const ContentHash& hash) const { return hash.low; }
  };
  using PieceOffsets = std::unordered_map<ContentHash, uint64_t, LowBits>;

  void Store(std::string_view bytes, uint8_t shuffle_width, stored::Blob& blob) override;
  uint64_t StorePiece(std::string_view piece, uint8_t shuffle_width);
  void AppendBlock(BlockKind kind, std::string_view content, ContentHash hash,
                   uint8_t shuffle_width);
  void WritePending();
  // Throws LimitReached.
  void CheckRoom(size_t bytes);

  std::unique_ptr<OutputFile> file_;
  BlockCodec codec_;
  uint64_t size_ = 0;
  uint64_t flushed_size_ = 0;
  uint64_t limit_ = UINT64_MAX;
  std::string records_;  // The open block.
  std::string pending_;  // Small blocks, gathered into one write.
  // Two generations keep memory flat: a piece is forgotten only if it goes long unused.
  PieceOffsets recent_pieces_;
  PieceOffsets older_pieces_;
};

}  // namespace tfreplay
