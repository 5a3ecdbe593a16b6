// Reads and writes TFRecord framing: a length, its checksum, the bytes, and their checksum.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/file.h"
#include "tfreplay/recording.h"

namespace tfreplay {

constexpr size_t kTfRecordOverhead = 16;

uint32_t Crc32c(std::string_view bytes);

// The length of a record, if its header is sound.
std::optional<uint64_t> TfRecordLength(std::string_view header);
std::optional<uint64_t> TfRecordLength(const InputFile& file, uint64_t offset);

// `offset` must not be past the end. The next record starts kTfRecordOverhead plus this one's size
// later.
std::variant<std::string, Damage> ReadTfRecord(const InputFile& file, uint64_t offset);

void AppendTfRecord(OutputFile& file, std::string_view bytes);

}  // namespace tfreplay
