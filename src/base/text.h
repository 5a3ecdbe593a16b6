// Holds small helpers for text that people type and read.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Empty text has no parts, and a separator at the end adds none.
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
// "a, b, c and 7 more".
std::string JoinSome(const std::vector<std::string>& parts, size_t most);

// All of `text` must be the number. The locale plays no part.
template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  Number value{};
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

// The end of a message about an unknown name: "; did you mean x?", else "; choose from a, b".
std::string Suggestion(std::string_view name, const std::vector<std::string>& known);

// Escapes control characters and invalid UTF-8, so that a stranger's text cannot drive a terminal.
std::string Printable(std::string_view text);
// The same, keeping line breaks. A tab becomes a space.
std::string PrintableLines(std::string_view text);
// The first line, cut to about `most` bytes.
std::string Abridged(std::string_view text, size_t most);
// Quotes `text`, if need be, so that a POSIX shell reads it as one word.
std::string ShellQuoted(std::string_view text);

// "1 call", "2 calls".
std::string Count(uint64_t count, std::string_view noun);
// "19.2 MB".
std::string ByteText(uint64_t bytes);
// "3.1 ms".
std::string DurationText(int64_t nanoseconds);

}  // namespace tfreplay
