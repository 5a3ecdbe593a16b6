// Bounds the sizes that a file may claim, so that a damaged or hostile one cannot exhaust memory or
// the stack. Each limit is above what real programs need; docs/limits.md lists them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tfreplay {

constexpr size_t kMostDimensions = 254;  // TensorFlow's own limit.
constexpr int64_t kMostElements = int64_t{1} << 48;
// The total size of one record's values. A file stores a repeated piece only once, so a record can
// be far larger than its file.
constexpr uint64_t kMostRecordBytes = uint64_t{32} << 30;
constexpr int kMostEagerOutputs = 1 << 18;
// The total for all distinct eager calls of a source, since each output's name is kept in memory.
constexpr size_t kMostOutputNames = size_t{1} << 20;
constexpr int kDeepestFunctionCalls = 500;

// How far `packed` bytes may expand. It applies to gzip, to zip, and to a TensorProto whose last
// value repeats to fill its shape.
constexpr uint64_t MostUnpackedBytes(uint64_t packed) {
  return std::max(uint64_t{256} << 20, 100 * packed);
}

// The most tensor data to hold at once: half of this machine's memory, since the worker holds a
// copy, and at most kMostRecordBytes.
uint64_t MostBytesAtOnce();

}  // namespace tfreplay
