// Puts the chunks of one stream's tensors and graphs together again.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "tfdbg/events.h"
#include "tfdbg/scattered_bytes.h"

namespace tfreplay {

// Limits the memory that all streams together use for incomplete tensors and graphs. Thread-safe.
struct ChunkMemory {
  const uint64_t limit;
  std::atomic<uint64_t> used{0};
};

class Reassembler {
 public:
  // `memory` must outlive it.
  explicit Reassembler(ChunkMemory& memory) : memory_(memory) {}
  Reassembler(const Reassembler&) = delete;
  Reassembler& operator=(const Reassembler&) = delete;
  ~Reassembler();

  // Chunks of one tensor or graph share an `identity`, and may come in any order. Each method
  // returns the whole once it has all chunks, and throws Error for a chunk that it refuses. If
  // `content` is not empty, it is used in place of the chunk's tensor_content.
  std::optional<Tensor> AddTensorChunk(const std::string& identity, const ChunkPlace& place,
                                       tf::TensorProto& chunk, ScatteredBytes content = {});
  std::optional<std::string> AddGraphChunk(const std::string& identity, const ChunkPlace& place,
                                           std::string_view chunk);

  // For the end of a stream: a sentence for each thing that lacks chunks.
  [[nodiscard]] std::vector<std::string> Unfinished() const;

 private:
  struct Chunk {
    ScatteredBytes bytes;
    std::string lengths;  // Of the strings in `bytes`, as in a Tensor.
  };
  struct Partial {
    int64_t count = 0;
    std::map<int64_t, Chunk> chunks;
    uint64_t size = 0;
    bool is_dropped = false;  // It did not fit in memory, and that has been reported.
  };

  std::optional<Bytes> Add(const std::string& identity, const ChunkPlace& place, Chunk chunk);
  void Release(Partial& partial);

  ChunkMemory& memory_;
  std::map<std::string, Partial> partials_;
};

}  // namespace tfreplay
