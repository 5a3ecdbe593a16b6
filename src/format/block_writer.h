// Appends records, and the blobs that they name, to a file of blocks. A large blob is split into
// pieces, and bytes that were written lately are not written again.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "format/block.h"
#include "format/chunks.h"
#include "format/record_codec.h"

namespace tfreplay {

// After an Error, what was flushed before stays readable, and nothing more may be written. The
// destructor does not flush. Not thread-safe.
class BlockWriter : public BlobWriter {
 public:
  BlockWriter(std::unique_ptr<OutputFile> file, std::string_view magic);

  void Store(std::string_view bytes, uint8_t shuffle_width, stored::Blob& blob) override;
  void AddRecord(const std::string& record);
  void Flush();
  void AwaitFlushed() { file_->AwaitFlushed(); }

  // Must come last, after a Flush. The index is left out if it would pass the limit.
  void AppendIndex(std::string_view index);

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] bool has_open_block() const { return !records_.empty(); }

  // Store and AddRecord throw this rather than take the file past the limit. All that came before
  // stays whole, and writing may go on under a higher limit.
  struct LimitReached {};
  void SetLimit(uint64_t bytes) { limit_ = bytes; }

 private:
  // A part is a blob's next kPieceSize bytes. It is stored as one whole piece, or as slices.
  struct StoredPart {
    std::vector<Slice> slices;
    bool is_whole_piece = false;
  };

  StoredPart StorePart(std::string_view part, ContentHash hash, uint8_t shuffle_width);
  // Appends `content`, which is the chunks that have no place yet. Returns the piece's offset.
  uint64_t AppendPiece(std::string_view content, ContentHash hash, uint8_t shuffle_width,
                       std::vector<Chunk>& chunks);
  BlockHeader AppendBlock(BlockKind kind, std::string_view content, ContentHash hash,
                          uint8_t shuffle_width);
  void WritePending();
  // Throws LimitReached.
  void CheckRoom(size_t bytes);

  std::unique_ptr<OutputFile> file_;
  BlockCodec codec_;
  uint64_t size_ = 0;
  uint64_t flushed_size_ = 0;
  uint64_t limit_ = UINT64_MAX;
  std::string records_;               // The open block.
  std::string pending_;               // Small blocks, gathered into one write.
  std::optional<ChunkIndex> chunks_;  // Unless this version of the format has no slices.
  // These find a part that is unchanged, long after its chunks are forgotten.
  HashMemory<uint64_t> whole_pieces_{size_t{1} << 17};
  HashMemory<std::vector<Slice>> sliced_parts_{size_t{1} << 14};
};

}  // namespace tfreplay
