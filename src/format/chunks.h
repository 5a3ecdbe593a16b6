// Finds the stretches of a value that the file holds already, at whatever position: a weight within
// its checkpoint, or the unchanged rows of a variable.
//
// A value is cut into chunks of about 3 kB. The bytes near a cut alone decide where it is, so the
// same bytes give the same chunks wherever they stand. Only the chunks' hashes are kept.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "format/hash_memory.h"

namespace tfreplay {

// Where a chunk is stored.
struct PlaceInPiece {
  uint64_t piece = 0;
  uint32_t start = 0;
  uint32_t unpacked_size = 0;  // Of the piece, or 0 if it is not compressed.
};

struct Chunk {
  std::string_view bytes;
  ContentHash hash;
  std::optional<PlaceInPiece> place;
};

// Remembers at least the latest 2^18 chunks, in up to 35 MB. Not thread-safe.
class ChunkIndex {
 public:
  // Cuts up `part`. A chunk gets a place if it is stored, and reading it from there is cheap
  // enough.
  std::vector<Chunk> Cut(std::string_view part);

  // The chunks without a place have just been stored, one after the other, as the piece at this
  // offset. Gives them their places.
  void Place(std::vector<Chunk>& chunks, uint64_t piece, const BlockHeader& header);

 private:
  HashMemory<PlaceInPiece> places_{size_t{1} << 18};
};

// Every chunk must have a place. Those that follow each other in a piece become one slice.
std::vector<Slice> SlicesOf(const std::vector<Chunk>& chunks);

}  // namespace tfreplay
