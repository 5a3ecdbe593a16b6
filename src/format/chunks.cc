#include "format/chunks.h"

#include <cstring>
#include <map>

#include "core/assertion.h"

namespace tfreplay {
namespace {

// A chunk ends at one in eight of the places where one byte value occurs. memchr finds those many
// times faster than a rolling hash would. The value is common among quantised weights too.
size_t FirstChunkSize(std::string_view bytes) {
  constexpr size_t kShortest = 512;
  constexpr size_t kLongest = size_t{32} << 10;
  constexpr char kMark = 11;
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  bytes = bytes.substr(0, kLongest);
  for (size_t at = bytes.find(kMark, kShortest); at != std::string_view::npos;
       at = bytes.find(kMark, at + 1)) {
    uint64_t before = 0;
    std::memcpy(&before, &bytes[at - sizeof(before)], sizeof(before));
    if ((before * kMixer) >> 61 == 1) return at;
  }
  return bytes.size();
}

// To read any of a compressed piece, a reader must unpack all of it.
void ForgetCostlyPlaces(std::vector<Chunk>& chunks) {
  std::map<uint64_t, size_t> used;
  for (const Chunk& chunk : chunks) {
    if (chunk.place) used[chunk.place->piece] += chunk.bytes.size();
  }
  for (Chunk& chunk : chunks) {
    if (chunk.place && chunk.place->unpacked_size > kMostUnpacking * used[chunk.place->piece])
      chunk.place.reset();
  }
}

}  // namespace

std::vector<Chunk> ChunkIndex::Cut(std::string_view part) {
  std::vector<Chunk> chunks;
  while (!part.empty()) {
    const std::string_view bytes = part.substr(0, FirstChunkSize(part));
    part.remove_prefix(bytes.size());
    places_.Prefetch(chunks.emplace_back(Chunk{bytes, ContentHash::Of(bytes)}).hash);
  }
  for (Chunk& chunk : chunks) {
    if (const PlaceInPiece* place = places_.Find(chunk.hash)) chunk.place = *place;
  }
  ForgetCostlyPlaces(chunks);
  return chunks;
}

void ChunkIndex::Place(std::vector<Chunk>& chunks, uint64_t piece, const BlockHeader& header) {
  PlaceInPiece next{piece, 0, header.codec != Codec::kNone ? header.size : 0};
  for (Chunk& chunk : chunks) {
    if (chunk.place) continue;
    chunk.place = places_.Add(chunk.hash, next);
    next.start += static_cast<uint32_t>(chunk.bytes.size());
  }
  TFREPLAY_ASSERT(next.start == header.size);
}

std::vector<Slice> SlicesOf(const std::vector<Chunk>& chunks) {
  std::vector<Slice> slices;
  for (const Chunk& chunk : chunks) {
    const PlaceInPiece place = chunk.place.value_or(PlaceInPiece{});
    TFREPLAY_ASSERT(place.piece != 0);
    if (slices.empty() || slices.back().piece != place.piece ||
        slices.back().start + slices.back().size != place.start)
      slices.push_back({place.piece, place.start, 0});
    slices.back().size += chunk.bytes.size();
  }
  return slices;
}

}  // namespace tfreplay
