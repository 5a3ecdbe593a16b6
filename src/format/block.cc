#include "format/block.h"

#include <xxhash.h>
#include <zstd.h>

#include <bit>
#include <cstring>

#include "core/assertion.h"
#include "core/wide_hash.h"

namespace tfreplay {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");
static_assert(kBlockMagic.size() + sizeof(BlockHeader::kind) * 4 + 16 + sizeof(uint64_t) ==
              kBlockHeaderSize);

template <typename... Fields>
void AppendFields(std::string& out, const Fields&... fields) {
  (out.append(reinterpret_cast<const char*>(&fields), sizeof(fields)), ...);
}

template <typename... Fields>
void ReadFields(const char* in, Fields&... fields) {
  ((std::memcpy(&fields, in, sizeof(fields)), in += sizeof(fields)), ...);
}

// Reads `in` as a matrix of the given height, and writes it transposed.
void Transpose(std::string_view in, size_t rows, char* out) {
  const size_t columns = in.size() / rows;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < columns; ++column)
      out[column * rows + row] = in[row * columns + column];
  }
}

// Limits compression, so that a tiny hostile file cannot unpack into a vast number of records.
bool ShrinksTooFar(size_t size, size_t stored_size) { return size > kPieceSize + 16 * stored_size; }

char* Reserve(std::string& buffer, size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

std::string FileHeader(std::string_view magic) {
  std::string header(magic);
  AppendFields(header, LatestVersion(magic), ~LatestVersion(magic));
  return header;
}

ContentHash ContentHash::Of(std::string_view bytes) {
  if (__builtin_cpu_supports("avx2")) {
    const LongHash hash = LongHashWithAvx2(bytes.data(), bytes.size());
    return {hash.low, hash.high};
  }
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

std::string BlockHeader::Encode(uint64_t offset) const {
  std::string bytes(kBlockMagic);
  AppendFields(bytes, kind, codec, shuffle_width, reserved, stored_size, size, checksum);
  AppendFields(bytes, XXH3_64bits_withSeed(bytes.data(), bytes.size(), offset));
  return bytes;
}

std::optional<BlockHeader> BlockHeader::Decode(std::string_view bytes, uint64_t offset) {
  if (bytes.size() < kBlockHeaderSize) return std::nullopt;
  BlockHeader header;
  ReadFields(&bytes[kBlockMagic.size()], header.kind, header.codec, header.shuffle_width,
             header.reserved, header.stored_size, header.size, header.checksum);
  const size_t largest = header.kind == BlockKind::kPiece ? kPieceSize : kLargestBlock;
  if (!bytes.starts_with(header.Encode(offset)) || header.size > largest ||
      header.stored_size > header.size || ShrinksTooFar(header.size, header.stored_size)) {
    return std::nullopt;
  }
  return header;
}

struct BlockCodec::Contexts {
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> compress{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decompress{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

BlockCodec::BlockCodec() : contexts_(std::make_unique<Contexts>()) {}
BlockCodec::~BlockCodec() = default;

std::string_view BlockCodec::Compress(std::string_view content, uint8_t shuffle_width) {
  constexpr int kLevel = 1;
  if (shuffle_width > 1) {
    Transpose(content, content.size() / shuffle_width, Reserve(shuffled_, content.size()));
    content = {shuffled_.data(), content.size()};
  }
  const size_t room = ZSTD_compressBound(content.size());
  const size_t size = ZSTD_compressCCtx(contexts_->compress.get(), Reserve(packed_, room), room,
                                        content.data(), content.size(), kLevel);
  return ZSTD_isError(size) != 0 ? content : std::string_view(packed_.data(), size);
}

std::string_view BlockCodec::Pack(std::string_view content, uint8_t shuffle_width,
                                  BlockHeader& header) {
  TFREPLAY_ASSERT(shuffle_width > 0 && content.size() % shuffle_width == 0);
  constexpr size_t kSampleSize = size_t{8} << 10;
  header.size = header.stored_size = static_cast<uint32_t>(content.size());
  const bool is_large_piece = header.kind == BlockKind::kPiece && content.size() > 2 * kSampleSize;
  if (is_large_piece) {
    const std::string_view sample =
        content.substr(content.size() / 2 / kSampleSize * kSampleSize, kSampleSize);
    if (Compress(sample, shuffle_width).size() > sample.size() * 4 / 5) return content;
  }
  const std::string_view packed = Compress(content, shuffle_width);
  // The sample may mislead, and a slice is far quicker to read from an uncompressed piece.
  const size_t most = is_large_piece ? content.size() * 4 / 5 : content.size();
  if (packed.size() >= most || ShrinksTooFar(content.size(), packed.size())) return content;
  header.codec = Codec::kZstd;
  header.shuffle_width = shuffle_width;
  header.stored_size = static_cast<uint32_t>(packed.size());
  return packed;
}

bool BlockCodec::Unpack(const BlockHeader& header, std::string_view stored, char* out) {
  const size_t width = header.shuffle_width;
  if (header.codec != Codec::kZstd || width == 0 || header.size % width != 0) return false;
  char* plain = width > 1 ? Reserve(shuffled_, header.size) : out;
  if (ZSTD_decompressDCtx(contexts_->decompress.get(), plain, header.size, stored.data(),
                          stored.size()) != header.size) {
    return false;
  }
  if (width > 1) Transpose({plain, header.size}, width, out);
  return true;
}

}  // namespace tfreplay
