// A large tensor arrives in the network's own buffers. Leaving its content there until all of its
// chunks have come spares one of two copies.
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
  // Either may lie past the end.
  [[nodiscard]] ScatteredBytes Part(size_t offset, size_t count) const;
  // Returns the end of what it wrote.
  char* CopyTo(char* out) const;
};

// Parses an Event whose tensor's content is left empty, and returns that content. Nothing unless it
// is an Event with one tensor_content, near its start.
std::optional<ScatteredBytes> ParseAllButContent(const ScatteredBytes& bytes, tf::Event& event);

}  // namespace tfreplay
