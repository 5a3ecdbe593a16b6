// Reads the records of a file of blocks, and carries on past damage. Recordings and dumps both
// derive their readers from this.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include "base/file.h"
#include "format/block.h"
#include "format/record_codec.h"

namespace tfreplay {

// The reader skips piece blocks, and reads one only when Load asks for its blob. Not thread-safe.
class BlockReader : public BlobReader {
 public:
  // Throws Error if the file's header is damaged or from a later version.
  BlockReader(std::shared_ptr<const InputFile> file, std::string_view magic);

  std::optional<Bytes> Load(stored::Blob& blob, Use use) override;

 protected:
  [[nodiscard]] uint32_t version() const { return version_; }
  [[nodiscard]] const std::shared_ptr<const InputFile>& file() const { return file_; }
  // Reads one record or one block's header. Returns false at the end.
  bool Advance();
  void Restart(TensorValues values);
  // Reads only the blocks between these offsets, which may end with any record.
  void Confine(uint64_t start, uint64_t end);
  // Returns the index's bytes, or nothing if the file has no index or a damaged one.
  std::optional<std::string> ReadIndex();

  // Gets each record, whose bytes are valid only during the call. Returns whether the file may end
  // after this record, or nothing for a record of an unknown kind. If it throws Error, the rest of
  // the block is reported as damage.
  virtual std::optional<bool> TakeRecord(std::string_view bytes) = 0;
  virtual void TakeDamage(Damage damage) = 0;

 private:
  void ReadRecord();
  void ReadBlock();
  void SkipToNextHeader();
  std::optional<std::string> ReadBlockAt(uint64_t offset, BlockKind kind);
  std::optional<Bytes> LoadPieces(const stored::Blob& blob);
  std::optional<Bytes> LoadSlices(const stored::Blob& blob);
  // Throws Error if the current record's values would then take too much memory.
  Bytes Allocate(size_t size, char** writable);
  // Reports damage unless a whole piece block is there.
  std::optional<BlockHeader> PieceHeaderAt(uint64_t offset);
  bool UnpackContent(uint64_t offset, const BlockHeader& header, char* out);
  // Like UnpackContent, but reports a failure as damage.
  bool ReadContent(uint64_t offset, const BlockHeader& header, char* out);
  void Report(uint64_t offset, std::string reason);

  std::shared_ptr<const InputFile> file_;
  uint32_t version_ = 0;
  BlockCodec codec_;
  TensorValues values_ = TensorValues::kRead;
  uint64_t offset_ = kFileHeaderSize;  // Of the next block.
  uint64_t end_ = file_->size();
  std::optional<uint64_t> loaded_;  // The bytes that Load has read for the current record.
  uint64_t records_offset_ = 0;
  std::string records_;
  std::string_view unread_;
  bool finished_ = false;  // A record that ends the file was read, or its absence was reported.
};

}  // namespace tfreplay
