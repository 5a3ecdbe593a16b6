// What a large recording says of itself at its end, so that a look at it need not read it all.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calls/summary.h"
#include "recording/record_codec.h"

namespace tfreplay {

struct RecordingIndex {
  // A run of blocks, from the end of the span before it.
  struct Span {
    uint64_t end = 0;
    CallRange calls{UINT64_MAX, 0};  // Those that begin or end in it.
    bool makes_handles = false;
  };

  std::vector<Span> spans;
  Summary summary;
};

std::string EncodeIndex(const RecordingIndex& index, BlobWriter& blobs);
// Throws Error.
RecordingIndex DecodeIndex(const std::string& bytes, BlobReader& blobs);

}  // namespace tfreplay
