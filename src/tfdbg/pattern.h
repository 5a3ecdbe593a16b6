// Matches names against a regular expression that the user gave.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace tfreplay {

// A regular expression in RE2's syntax, which may match any part of a name.
class Pattern {
 public:
  // Throws Error, naming `flag`.
  Pattern(const std::string& flag, const std::string& text);

  [[nodiscard]] bool Matches(std::string_view name) const;
  [[nodiscard]] const std::string& text() const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace tfreplay
