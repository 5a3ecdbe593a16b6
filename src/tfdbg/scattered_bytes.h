// Refers to bytes that are spread over gRPC's receive buffers. Leaving a large tensor's content
// there until all of its chunks have come saves one of two copies.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "proto/debug.pb.h"

namespace tfreplay {

struct ScatteredBytes {
  std::vector<std::string_view> parts;
  std::shared_ptr<const void> owner;

  static ScatteredBytes Own(std::string bytes);
  [[nodiscard]] size_t size() const;
  // Shares the bytes. The range is cut off at the end of the data.
  [[nodiscard]] ScatteredBytes Part(size_t offset, size_t count) const;
  // Returns the end of what it wrote.
  char* CopyTo(char* out) const;
};

// Parses an Event except for its tensor_content, and returns that content without copying it.
// Returns nothing unless the Event has one large tensor_content near its start; the caller must
// then parse it in full.
std::optional<ScatteredBytes> ParseAllButContent(const ScatteredBytes& bytes, tf::Event& event);

}  // namespace tfreplay
