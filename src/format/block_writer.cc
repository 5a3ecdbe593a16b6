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
constexpr size_t kMostRememberedSlices = 8;

// Slices must save enough to pay for slower reading, and for the shuffle that the rest goes
// without.
bool IsWorthSlicing(const std::vector<Chunk>& chunks, size_t size, uint8_t shuffle_width) {
  size_t stored = 0;
  for (const Chunk& chunk : chunks) stored += chunk.place ? chunk.bytes.size() : 0;
  return stored > (shuffle_width > 1 ? size * 3 / 4 : size / 16);
}

}  // namespace

BlockWriter::BlockWriter(std::unique_ptr<OutputFile> file, std::string_view magic)
    : file_(std::move(file)), size_(kFileHeaderSize) {
  if (LatestVersion(magic) >= 2) chunks_.emplace();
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
  std::vector<Slice> slices;
  bool are_whole_pieces = true;
  uint64_t checksum = 0;
  for (size_t at = 0; at < bytes.size(); at += kPieceSize) {
    const std::string_view part = bytes.substr(at, kPieceSize);
    const ContentHash hash = ContentHash::Of(part);
    const StoredPart stored = StorePart(part, hash, shuffle_width);
    slices.insert(slices.end(), stored.slices.begin(), stored.slices.end());
    are_whole_pieces &= stored.is_whole_piece;
    checksum += hash.low;
  }
  blob.set_pieces_size(bytes.size());
  if (are_whole_pieces) {
    for (const Slice& slice : slices) blob.add_piece_offsets(slice.piece);
    return;
  }
  blob.set_checksum(checksum);
  for (const Slice& slice : slices) {
    for (const uint64_t number : {slice.piece, slice.start, slice.size}) blob.add_slices(number);
  }
}

BlockWriter::StoredPart BlockWriter::StorePart(std::string_view part, ContentHash hash,
                                               uint8_t shuffle_width) {
  if (const uint64_t* piece = whole_pieces_.Find(hash)) return {{{*piece, 0, part.size()}}, true};
  if (const auto* slices = sliced_parts_.Find(hash)) return {*slices};

  std::vector<Chunk> chunks = chunks_ ? chunks_->Cut(part) : std::vector<Chunk>{};
  if (!IsWorthSlicing(chunks, part.size(), shuffle_width)) {
    for (Chunk& chunk : chunks) chunk.place.reset();
    const uint64_t piece = whole_pieces_.Add(hash, AppendPiece(part, hash, shuffle_width, chunks));
    return {{{piece, 0, part.size()}}, true};
  }
  std::string rest;
  for (const Chunk& chunk : chunks) {
    if (!chunk.place) rest += chunk.bytes;
  }
  // Chunks end in the middle of elements, so shuffling would not help.
  if (!rest.empty()) AppendPiece(rest, ContentHash::Of(rest), 1, chunks);
  std::vector<Slice> slices = SlicesOf(chunks);
  if (slices.size() <= kMostRememberedSlices) sliced_parts_.Add(hash, slices);
  return {std::move(slices)};
}

uint64_t BlockWriter::AppendPiece(std::string_view content, ContentHash hash, uint8_t shuffle_width,
                                  std::vector<Chunk>& chunks) {
  CheckRoom(content.size());
  const uint64_t offset = size_;
  const BlockHeader header = AppendBlock(BlockKind::kPiece, content, hash, shuffle_width);
  if (chunks_) chunks_->Place(chunks, offset, header);
  return offset;
}

BlockHeader BlockWriter::AppendBlock(BlockKind kind, std::string_view content, ContentHash hash,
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
  return header;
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
