// Converts watched tensors, graphs and core metadata to and from the Events of TensorFlow's
// debugger. A large tensor or graph is split into chunks, one for each Event.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include "proto/debug.pb.h"
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

// Reads "NODE:SLOT:DEBUG_OP", of which the last part or two may be left out.
WatchKey ParseWatchKey(std::string_view text);

// `grpc_path` is left out unless it is given.
std::string CoreMetadataJson(const CoreMetadata& metadata,
                             const std::optional<std::string>& grpc_path = {});
// Throws Error.
CoreMetadata ParseCoreMetadata(std::string_view json);
tf::Event CoreMetadataEvent(const std::string& json);

// Calls `take` for each chunk. No Event is larger than `most_bytes` when serialised. Throws Error,
// before the first chunk, for a string that fits in none.
void ForEachChunk(const DebugTensor& tensor, size_t most_bytes,
                  const std::function<void(const tf::Event&)>& take);
void ForEachGraphChunk(const std::string& device, std::string_view graph, size_t most_bytes,
                       const std::function<void(const tf::Event&)>& take);

// Says which chunk an Event holds. `index` is at least 0, and below `count`.
struct ChunkPlace {
  std::string device;
  int64_t index = 0;
  int64_t count = 1;
};

// Each throws Error for a malformed chunk. The second removes the chunk's prefix from `bytes`, and
// also returns a key that all chunks of that graph share.
ChunkPlace PlaceOfTensorChunk(const tf::Summary::Value& value);
std::pair<std::string, ChunkPlace> PlaceOfGraphChunk(std::string_view& bytes);

// A proto with no elements gives an opaque tensor, though TensorFlow's usual rule would give zeros.
// Throws Error.
Tensor TakeWatchedValue(tf::TensorProto& proto);

// Microseconds since the Unix epoch.
int64_t TimeOf(const tf::Event& event);

}  // namespace tfreplay
