#include "format/tfrecord.h"

#include <nmmintrin.h>

#include <bit>
#include <cstring>

#include "core/assertion.h"

namespace tfreplay {
namespace {

constexpr size_t kHeaderSize = 12;

template <typename Integer>
Integer IntegerAt(std::string_view bytes, size_t offset) {
  Integer value;
  std::memcpy(&value, &bytes[offset], sizeof(value));
  return value;
}

template <typename Integer>
std::string BytesOf(Integer value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

uint32_t MaskedCrc(std::string_view bytes) { return std::rotr(Crc32c(bytes), 15) + 0xa282ead8U; }

}  // namespace

// Debian 12 packages no library for this. Any CPU that runs TensorFlow has SSE 4.2.
__attribute__((target("sse4.2"))) uint32_t Crc32c(std::string_view bytes) {
  uint64_t crc = UINT32_MAX;
  size_t at = 0;
  for (; at + 8 <= bytes.size(); at += 8) crc = _mm_crc32_u64(crc, IntegerAt<uint64_t>(bytes, at));
  for (; at < bytes.size(); ++at) crc = _mm_crc32_u8(static_cast<uint32_t>(crc), bytes[at]);
  return ~static_cast<uint32_t>(crc);
}

std::optional<uint64_t> TfRecordLength(const InputFile& file, uint64_t offset) {
  return TfRecordLength(file.Read(offset, kHeaderSize));
}

std::optional<uint64_t> TfRecordLength(std::string_view header) {
  if (header.size() < kHeaderSize ||
      MaskedCrc(header.substr(0, 8)) != IntegerAt<uint32_t>(header, 8))
    return std::nullopt;
  return IntegerAt<uint64_t>(header, 0);
}

std::variant<std::string, Damage> ReadTfRecord(const InputFile& file, uint64_t offset) {
  TFREPLAY_ASSERT(offset <= file.size());
  const uint64_t left = file.size() - offset;
  const auto length = TfRecordLength(file, offset);
  if (left < kTfRecordOverhead || (length && *length > left - kTfRecordOverhead)) {
    return Damage{Damage::Kind::kTornTail, offset, ""};
  }
  if (!length)
    return Damage{Damage::Kind::kCorruption, offset,
                  "a record's length does not match its checksum"};
  std::string bytes = file.Read(offset + kHeaderSize, *length + sizeof(uint32_t));
  const auto checksum = IntegerAt<uint32_t>(bytes, *length);
  bytes.resize(*length);
  if (MaskedCrc(bytes) != checksum)
    return Damage{Damage::Kind::kCorruption, offset, "a record does not match its checksum"};
  return bytes;
}

void AppendTfRecord(OutputFile& file, std::string_view bytes) {
  const std::string length = BytesOf<uint64_t>(bytes.size());
  file.Append(length + BytesOf(MaskedCrc(length)));
  file.Append(bytes);
  file.Append(BytesOf(MaskedCrc(bytes)));
}

}  // namespace tfreplay
