// How much a file may claim. Each is above what users bring; docs/limits.md lists them.
#pragma once

#include <algorithm>
#include <cstdint>

namespace tfreplay {

constexpr size_t kMostDimensions = 254;  // TensorFlow's own limit.
constexpr int64_t kMostElements = int64_t{1} << 48;
// The values of one record, which a repeated piece makes far larger than its file.
constexpr uint64_t kMostRecordBytes = uint64_t{32} << 30;
constexpr int kMostEagerOutputs = 1 << 18;
// Over all distinct eager calls of a source, since each output's name is kept.
constexpr size_t kMostOutputNames = size_t{1} << 20;
constexpr int kDeepestFunctionCalls = 500;

// For gzip, zip, and the short lists of values that stand for whole TensorProtos.
constexpr uint64_t MostUnpackedBytes(uint64_t packed) {
  return std::max(uint64_t{256} << 20, 100 * packed);
}

// Half of this machine's memory, which leaves the worker its copy, and at most kMostRecordBytes.
uint64_t MostBytesAtOnce();

}  // namespace tfreplay
