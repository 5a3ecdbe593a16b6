// Defines the blocks of a .tfreplay file: their headers, checksums and compression. A block holds
// either a run of records, or one piece of a large value. See docs/format.md.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tfreplay {

constexpr std::string_view kFileMagic = "\x89TFRPL\r\n";
// A dump has the same blocks, and other records.
constexpr std::string_view kDumpMagic = "\x89TFDMP\r\n";
// The versions that are written. A reader opens every earlier one too.
constexpr uint32_t kFormatVersion = 2;
constexpr uint32_t kDumpVersion = 1;
constexpr size_t kFileHeaderSize = 16;

constexpr std::string_view kBlockMagic = "TFRB";
constexpr size_t kBlockHeaderSize = 32;
constexpr size_t kPieceSize = size_t{4} << 20;
constexpr size_t kLargestBlock = size_t{1} << 30;

constexpr uint32_t LatestVersion(std::string_view magic) {
  return magic == kDumpMagic ? kDumpVersion : kFormatVersion;
}
std::string FileHeader(std::string_view magic = kFileMagic);

enum class BlockKind : uint8_t { kRecords = 1, kPiece = 2, kIndex = 3, kIndexPlace = 4 };
enum class Codec : uint8_t { kNone = 0, kZstd = 1 };

struct ContentHash {
  uint64_t low = 0;
  uint64_t high = 0;

  static ContentHash Of(std::string_view bytes);
  bool operator==(const ContentHash&) const = default;
};

// Some of the content of the piece block at an offset.
struct Slice {
  uint64_t piece = 0;
  uint64_t start = 0;
  uint64_t size = 0;
};
// The compressed pieces that a value has slices of hold at most this many times its size.
constexpr uint64_t kMostUnpacking = 16;

struct BlockHeader {
  BlockKind kind = BlockKind::kRecords;
  Codec codec = Codec::kNone;
  uint8_t shuffle_width = 1;
  uint8_t reserved = 0;
  uint32_t stored_size = 0;
  uint32_t size = 0;
  uint64_t checksum = 0;

  // The header's own checksum covers its offset, so a block that was moved does not pass.
  [[nodiscard]] std::string Encode(uint64_t offset) const;
  static std::optional<BlockHeader> Decode(std::string_view bytes, uint64_t offset);
};

// Holds zstd's contexts and buffers. Not thread-safe.
class BlockCodec {
 public:
  BlockCodec();
  ~BlockCodec();

  // Returns the bytes to store, valid until the next call, and notes in `header` how they are
  // encoded. Content that would shrink only a little, as most floats would, is left as it is.
  //
  // `shuffle_width` must divide the content's size. If it is above 1, the elements' first bytes are
  // put together, then their second bytes, and so on.
  std::string_view Pack(std::string_view content, uint8_t shuffle_width, BlockHeader& header);

  // Fills header.size bytes at `out`. Returns false if the stored bytes do not decompress.
  bool Unpack(const BlockHeader& header, std::string_view stored, char* out);

 private:
  std::string_view Compress(std::string_view content, uint8_t shuffle_width);

  struct Contexts;
  std::unique_ptr<Contexts> contexts_;
  std::string shuffled_;
  std::string packed_;
};

}  // namespace tfreplay
