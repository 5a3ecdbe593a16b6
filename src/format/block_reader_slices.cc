// The part of BlockReader that puts a value together from slices of pieces.
#include <cstring>
#include <map>

#include "format/block_reader.h"
#include "proto/records.pb.h"

namespace tfreplay {
namespace {

struct PlacedSlice {
  Slice from;
  size_t to;  // Its position in the value.
};

// Grouped by piece, so that each piece is unpacked once.
std::map<uint64_t, std::vector<PlacedSlice>> SlicesByPiece(const stored::Blob& blob) {
  std::map<uint64_t, std::vector<PlacedSlice>> pieces;
  size_t size = 0;
  for (int i = 0; i + 2 < blob.slices_size(); i += 3) {
    const Slice slice{blob.slices(i), blob.slices(i + 1), blob.slices(i + 2)};
    if (slice.start > kPieceSize || slice.size > kPieceSize)
      throw Error("a value has a slice that no piece could hold");
    pieces[slice.piece].push_back({slice, size});
    size += slice.size;
  }
  if (size != blob.pieces_size() || blob.slices_size() % 3 != 0)
    throw Error("a value has the wrong size");
  return pieces;
}

uint64_t ChecksumOfParts(std::string_view bytes) {
  uint64_t checksum = 0;
  for (size_t at = 0; at < bytes.size(); at += kPieceSize)
    checksum += ContentHash::Of(bytes.substr(at, kPieceSize)).low;
  return checksum;
}

}  // namespace

// Only the wanted bytes of an uncompressed piece are read, so its own checksum cannot be checked.
// The value's checksum does that job.
std::optional<Bytes> BlockReader::LoadSlices(const stored::Blob& blob) {
  const auto pieces = SlicesByPiece(blob);
  char* out = nullptr;
  Bytes bytes = Allocate(blob.pieces_size(), &out);
  uint64_t unpacked_size = 0;
  std::string unpacked;
  for (const auto& [offset, slices] : pieces) {
    const auto header = PieceHeaderAt(offset);
    if (!header) return std::nullopt;
    const bool is_plain = header->codec == Codec::kNone && header->stored_size == header->size;
    if (!is_plain) {
      if ((unpacked_size += header->size) > kMostUnpacking * blob.pieces_size())
        throw Error("a value takes too little from its compressed pieces");
      unpacked.resize(header->size);
      if (!ReadContent(offset, *header, unpacked.data())) return std::nullopt;
    }
    for (const auto& [from, to] : slices) {
      if (from.start + from.size > header->size)
        throw Error("a value has a slice that its piece does not hold");
      if (is_plain) {
        file_->ReadInto(offset + kBlockHeaderSize + from.start, out + to, from.size);
      } else {
        std::memcpy(out + to, unpacked.data() + from.start, from.size);
      }
    }
  }
  if (ChecksumOfParts(bytes.view) == blob.checksum()) return bytes;
  Report(records_offset_, "a value does not match its checksum");
  return std::nullopt;
}

}  // namespace tfreplay
