// A place is the file and line at which the user's program made an op. Places are stored as a
// serialised GraphDebugInfo, with one frame for each node and never any source text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace tfreplay {

// Whose code a file holds. A node's place is its innermost frame of the highest rank.
enum class Author { kTensorFlow, kLibrary, kUser };
Author AuthorOf(std::string_view file);

class PlaceList {
 public:
  // A function's node goes by "node@function".
  void Add(std::string_view node, std::string_view file, int32_t line);
  // The same places in the same order give the same bytes, which a recording stores once.
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::map<std::string, uint64_t, std::less<>> files_;
  std::string bytes_;
};

}  // namespace tfreplay
