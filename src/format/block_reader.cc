#include "format/block_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include "base/text.h"
#include "core/assertion.h"
#include "core/limits.h"
#include "core/varint.h"
#include "proto/records.pb.h"

namespace tfreplay {

BlockReader::BlockReader(std::shared_ptr<const InputFile> file, std::string_view magic)
    : file_(std::move(file)) {
  const std::string header = file_->Read(0, kFileHeaderSize);
  if (header.size() < kFileHeaderSize)
    throw Error("the recording is cut short within its header; record again");
  std::array<uint32_t, 2> version{};
  std::memcpy(version.data(), &header[kFileMagic.size()], sizeof(version));
  if (!header.starts_with(magic) || version[0] != ~version[1]) {
    throw Error(
        "the recording's header (bytes 0 to 15) is damaged; use another copy, or record again");
  }
  version_ = version[0];
  if (version_ == 0 || version_ > LatestVersion(magic)) {
    throw Error(fmt::format(
        "the recording has format version {}, and this tfreplay reads up to version {}; upgrade "
        "tfreplay",
        version_, LatestVersion(magic)));
  }
}

void BlockReader::Restart(TensorValues values) {
  values_ = values;
  Confine(kFileHeaderSize, UINT64_MAX);
  finished_ = false;
}

void BlockReader::Confine(uint64_t start, uint64_t end) {
  end_ = std::min(end, file_->size());
  offset_ = std::min(start, end_);
  unread_ = {};
  finished_ = true;
}

std::optional<std::string> BlockReader::ReadBlockAt(uint64_t offset, BlockKind kind) {
  const auto header = BlockHeader::Decode(file_->Read(offset, kBlockHeaderSize), offset);
  if (!header || header->kind != kind || header->stored_size > file_->size()) return std::nullopt;
  std::string content(header->size, '\0');
  return UnpackContent(offset, *header, content.data()) ? std::optional(std::move(content))
                                                        : std::nullopt;
}

std::optional<std::string> BlockReader::ReadIndex() {
  uint64_t offset = 0;
  const auto place =
      ReadBlockAt(file_->size() - kBlockHeaderSize - sizeof(offset), BlockKind::kIndexPlace);
  if (!place || place->size() != sizeof(offset)) return std::nullopt;
  std::memcpy(&offset, place->data(), sizeof(offset));
  return ReadBlockAt(offset, BlockKind::kIndex);
}

bool BlockReader::Advance() {
  if (unread_.empty() && offset_ >= end_ && finished_) return false;
  unread_.empty() ? ReadBlock() : ReadRecord();
  return true;
}

void BlockReader::ReadRecord() {
  loaded_ = 0;
  try {
    const auto bytes = TakeDelimited(unread_);
    if (!bytes || bytes->empty()) throw Error("a record has an impossible length");
    if (const auto is_last = TakeRecord(*bytes)) finished_ = *is_last;
  } catch (const Error& error) {
    unread_ = {};
    Report(records_offset_, error.what());
  }
  loaded_.reset();
}

void BlockReader::ReadBlock() {
  TFREPLAY_ASSERT(unread_.empty() && offset_ <= file_->size());
  const uint64_t start = offset_;
  const uint64_t left = file_->size() - start;
  const auto header = BlockHeader::Decode(file_->Read(start, kBlockHeaderSize), start);
  if (left < kBlockHeaderSize || (header && header->stored_size > left - kBlockHeaderSize)) {
    TakeDamage({Damage::Kind::kTornTail, start, ""});
    offset_ = file_->size();
    finished_ = true;
    return;
  }
  if (!header) {
    Report(start, "a block's header is wrong");
    SkipToNextHeader();
    return;
  }
  offset_ += kBlockHeaderSize + header->stored_size;
  if (header->kind != BlockKind::kRecords) return;
  records_.resize(header->size);
  records_offset_ = start;
  if (ReadContent(start, *header, records_.data())) unread_ = records_;
}

void BlockReader::SkipToNextHeader() {
  constexpr size_t kStep = size_t{1} << 20;
  for (++offset_; offset_ < file_->size(); offset_ += kStep) {
    const std::string window = file_->Read(offset_, kStep + kBlockHeaderSize);
    for (size_t at = window.find(kBlockMagic); at < kStep; at = window.find(kBlockMagic, at + 1)) {
      if (BlockHeader::Decode(std::string_view(window).substr(at), offset_ + at)) {
        offset_ += at;
        return;
      }
    }
  }
  offset_ = file_->size();
  finished_ = true;
}

bool BlockReader::UnpackContent(uint64_t offset, const BlockHeader& header, char* out) {
  const uint64_t payload = offset + kBlockHeaderSize;
  bool sound = header.stored_size <= file_->size() - payload;
  if (sound && header.codec == Codec::kNone && header.stored_size == header.size) {
    file_->ReadInto(payload, out, header.size);
  } else if (sound) {
    sound = codec_.Unpack(header, file_->Read(payload, header.stored_size), out);
  }
  return sound && ContentHash::Of({out, header.size}).low == header.checksum;
}

bool BlockReader::ReadContent(uint64_t offset, const BlockHeader& header, char* out) {
  if (UnpackContent(offset, header, out)) return true;
  Report(offset, "a block does not match its checksum");
  finished_ |= offset_ == file_->size() && header.kind == BlockKind::kRecords;
  return false;
}

std::optional<Bytes> BlockReader::Load(stored::Blob& blob, Use use) {
  if (blob.piece_offsets().empty() && blob.slices().empty())
    return Bytes::Own(std::move(*blob.mutable_content()));
  if (use == Use::kTensor && values_ == TensorValues::kSkip) return std::nullopt;
  return blob.slices().empty() ? LoadPieces(blob) : LoadSlices(blob);
}

Bytes BlockReader::Allocate(size_t size, char** writable) {
  if (size + loaded_.value_or(0) > MostBytesAtOnce()) {
    throw Error(fmt::format("a record's values take over {}, which is the limit on this machine",
                            ByteText(MostBytesAtOnce())));
  }
  if (loaded_) *loaded_ += size;
  return Bytes::Allocate(size, writable);
}

std::optional<BlockHeader> BlockReader::PieceHeaderAt(uint64_t offset) {
  const auto header = BlockHeader::Decode(file_->Read(offset, kBlockHeaderSize), offset);
  if (header && header->kind == BlockKind::kPiece &&
      header->stored_size <= file_->size() - offset - kBlockHeaderSize)
    return header;
  Report(offset, "a block's header is wrong");
  return std::nullopt;
}

std::optional<Bytes> BlockReader::LoadPieces(const stored::Blob& blob) {
  size_t left = blob.pieces_size();
  if ((left - 1) / kPieceSize + 1 != static_cast<size_t>(blob.piece_offsets_size()))
    throw Error("a value has the wrong size");
  char* out = nullptr;
  Bytes bytes = Allocate(left, &out);
  for (const uint64_t offset : blob.piece_offsets()) {
    const auto header = PieceHeaderAt(offset);
    if (!header) return std::nullopt;
    if (header->size != std::min(left, kPieceSize)) {
      Report(offset, "a block's header is wrong");
      return std::nullopt;
    }
    if (!ReadContent(offset, *header, out)) return std::nullopt;
    out += header->size;
    left -= header->size;
  }
  TFREPLAY_ASSERT(left == 0);
  return bytes;
}

void BlockReader::Report(uint64_t offset, std::string reason) {
  TakeDamage({Damage::Kind::kCorruption, offset, std::move(reason)});
}

}  // namespace tfreplay
