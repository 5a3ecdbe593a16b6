#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include "base/file.h"
#include "recording/block.h"
#include "recording/record_codec.h"

namespace tfreplay {

// Reads the records of a file of blocks. It steps over piece blocks, and reads one only for a blob
// that is asked for.
class BlockReader : public BlobReader {
 public:
  // Throws Error if the file's header is damaged or from a later version.
  BlockReader(std::unique_ptr<InputFile> file, std::string_view magic);

  std::optional<Bytes> Load(stored::Blob& blob, Use use) override;

 protected:
  // Reads one record or one block's header. Returns false at the end.
  bool Advance();
  void Restart(TensorValues values);
  // Reads only the blocks between these offsets, which may end with any record.
  void Confine(uint64_t start, uint64_t end);
  // Nothing if the file has none, or it is damaged.
  std::optional<std::string> ReadIndex();

  // Returns whether this record may end the file, or nothing if it is of an unknown kind. An Error
  // that it throws is reported as damage.
  virtual std::optional<bool> TakeRecord(std::string_view bytes) = 0;
  virtual void TakeDamage(Damage damage) = 0;

 private:
  void ReadRecord();
  void ReadBlock();
  void SkipToNextHeader();
  std::optional<std::string> ReadBlockAt(uint64_t offset, BlockKind kind);
  bool UnpackContent(uint64_t offset, const BlockHeader& header, char* out);
  // Also reports damage.
  bool ReadContent(uint64_t offset, const BlockHeader& header, char* out);
  void Report(uint64_t offset, std::string reason);

  std::unique_ptr<InputFile> file_;
  BlockCodec codec_;
  TensorValues values_ = TensorValues::kRead;
  uint64_t offset_ = kFileHeaderSize;  // Of the next block.
  uint64_t end_ = file_->size();
  std::optional<uint64_t> loaded_;  // Bytes, for the record at hand.
  uint64_t records_offset_ = 0;
  std::string records_;
  std::string_view unread_;
  bool finished_ = false;  // A last record was read, or the lack of one reported.
};

}  // namespace tfreplay
