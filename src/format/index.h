// Encodes the index at the end of a large recording. The index holds the recording's summary and
// says where its calls are, so that neither needs a pass over the whole file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "calls/summary.h"
#include "format/record_codec.h"

namespace tfreplay {

struct RecordingIndex {
  // A run of blocks. It starts where the span before it ends.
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
