// Reads and writes base-128 integers, as in protocol buffers. A read that fails returns nothing,
// and may have consumed some of its input.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tfreplay {

inline void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out.push_back(static_cast<char>(value | 0x80));
  out.push_back(static_cast<char>(value));
}

// Consumes one integer from the front of `in`.
inline std::optional<uint64_t> TakeVarint(std::string_view& in) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !in.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    value |= static_cast<uint64_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

// Consumes a length and that many bytes.
inline std::optional<std::string_view> TakeDelimited(std::string_view& in) {
  const auto size = TakeVarint(in);
  if (!size || *size > in.size()) return std::nullopt;
  const std::string_view bytes = in.substr(0, *size);
  in.remove_prefix(*size);
  return bytes;
}

}  // namespace tfreplay
