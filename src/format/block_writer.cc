#include "format/block_writer.h"

#include <utility>

#include "core/assertion.h"
#include "core/varint.h"
#include "proto/records.pb.h"

namespace tfreplay {
namespace {

constexpr size_t kLargestInlineBlob = size_t{4} << 10;
constexpr size_t kRecordsPerBlock = size_t{256} << 10;
// After a kill, pieces are useless without the records that name them. So the records are flushed
// once this many bytes of pieces have been written.
constexpr size_t kMostUnflushed = size_t{8} << 20;
constexpr size_t kLargeWrite = size_t{64} << 10;
constexpr size_t kPiecesPerGeneration = size_t{1} << 17;

}  // namespace

BlockWriter::BlockWriter(std::unique_ptr<OutputFile> file, std::string_view magic)
    : file_(std::move(file)), size_(kFileHeaderSize) {
  file_->Append(FileHeader(magic));
  file_->Flush();
}

void BlockWriter::AddRecord(const std::string& record) {
  TFREPLAY_ASSERT(!record.empty());
  if (record.size() > kLargestBlock - 2 * kRecordsPerBlock)
    throw Error("a call has over 1 GiB of names and small tensors");
  CheckRoom(record.size());
  AppendVarint(records_, record.size());
  records_ += record;
  if (records_.size() >= kRecordsPerBlock || size_ - flushed_size_ >= kMostUnflushed) Flush();
}

void BlockWriter::Flush() {
  if (!records_.empty()) AppendBlock(BlockKind::kRecords, records_, ContentHash::Of(records_), 1);
  records_.clear();
  WritePending();
  file_->Flush();
  flushed_size_ = size_;
}

void BlockWriter::AppendIndex(std::string_view index) {
  TFREPLAY_ASSERT(!has_open_block());
  const uint64_t offset = size_;
  const std::string_view place(reinterpret_cast<const char*>(&offset), sizeof(offset));
  if (index.size() > kLargestBlock ||
      size_ + index.size() + place.size() + 2 * kBlockHeaderSize > limit_)
    return;
  AppendBlock(BlockKind::kIndex, index, ContentHash::Of(index), 1);
  AppendBlock(BlockKind::kIndexPlace, place, ContentHash::Of(place), 1);
  Flush();
}

void BlockWriter::Store(std::string_view bytes, uint8_t shuffle_width, stored::Blob& blob) {
  if (bytes.size() <= kLargestInlineBlob) {
    blob.mutable_content()->assign(bytes);
    return;
  }
  blob.set_pieces_size(bytes.size());
  for (size_t at = 0; at < bytes.size(); at += kPieceSize) {
    blob.add_piece_offsets(StorePiece(bytes.substr(at, kPieceSize), shuffle_width));
  }
}

uint64_t BlockWriter::StorePiece(std::string_view piece, uint8_t shuffle_width) {
  if (recent_pieces_.size() >= kPiecesPerGeneration)
    older_pieces_ = std::exchange(recent_pieces_, {});
  const ContentHash hash = ContentHash::Of(piece);
  const auto older = older_pieces_.find(hash);
  const bool is_older = older != older_pieces_.end();
  if (!is_older && !recent_pieces_.contains(hash)) CheckRoom(piece.size());
  const auto [entry, is_new] = recent_pieces_.try_emplace(hash, is_older ? older->second : size_);
  if (is_new && !is_older) AppendBlock(BlockKind::kPiece, piece, hash, shuffle_width);
  return entry->second;
}

void BlockWriter::AppendBlock(BlockKind kind, std::string_view content, ContentHash hash,
                              uint8_t shuffle_width) {
  BlockHeader header{.kind = kind, .checksum = hash.low};
  const std::string_view stored = codec_.Pack(content, shuffle_width, header);
  pending_ += header.Encode(size_);
  size_ += kBlockHeaderSize + stored.size();
  if (stored.size() < kLargeWrite) {
    pending_ += stored;
    if (pending_.size() >= kLargeWrite) WritePending();
  } else {
    WritePending();
    file_->Append(stored);
  }
}

void BlockWriter::CheckRoom(size_t bytes) {
  const auto fits = [&] {
    return size_ + records_.size() + bytes + 3 * kBlockHeaderSize <= limit_;
  };
  if (fits()) return;
  Flush();  // Compressing the open records may make room.
  if (!fits()) throw LimitReached{};
}

void BlockWriter::WritePending() {
  file_->Append(pending_);
  pending_.clear();
}

}  // namespace tfreplay
