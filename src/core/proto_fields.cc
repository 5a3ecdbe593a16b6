#include "core/proto_fields.h"

#include <algorithm>

#include "core/varint.h"

namespace tfreplay {
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

// Stops quietly at anything that it cannot read.
template <typename OnInteger, typename OnBytes>
void Walk(std::string_view rest, uint32_t number, const OnInteger& on_integer,
          const OnBytes& on_bytes) {
  while (const auto tag = TakeVarint(rest)) {
    const bool is_wanted = *tag >> 3 == number;
    const uint64_t type = *tag & 7;
    if (type == kVarint) {
      const auto value = TakeVarint(rest);
      if (value && is_wanted) on_integer(*value);
    } else if (type == kDelimited) {
      const auto bytes = TakeDelimited(rest);
      if (!bytes) return;
      if (is_wanted) on_bytes(*bytes);
    } else if (type == kFixed64 || type == kFixed32) {
      rest.remove_prefix(std::min<size_t>(rest.size(), type == kFixed64 ? 8 : 4));
    } else {
      return;
    }
  }
}

constexpr auto kIgnore = [](auto /*value*/) {};

}  // namespace

std::vector<std::string_view> RepeatedField(std::string_view message, uint32_t number) {
  std::vector<std::string_view> values;
  Walk(message, number, kIgnore, [&](std::string_view bytes) { values.push_back(bytes); });
  return values;
}

std::string_view BytesField(std::string_view message, uint32_t number) {
  std::string_view last;
  Walk(message, number, kIgnore, [&](std::string_view bytes) { last = bytes; });
  return last;
}

uint64_t IntegerField(std::string_view message, uint32_t number) {
  uint64_t last = 0;
  Walk(
      message, number, [&](uint64_t value) { last = value; }, kIgnore);
  return last;
}

std::string WithoutField(std::string_view message, uint32_t number) {
  std::string rest;
  const char* kept_from = message.data();
  Walk(message, number, kIgnore, [&](std::string_view bytes) {
    std::string header;
    AppendVarint(header, uint64_t{number} << 3 | kDelimited);
    AppendVarint(header, bytes.size());
    rest.append(kept_from, bytes.data() - header.size());
    kept_from = bytes.data() + bytes.size();
  });
  return rest.append(kept_from, message.data() + message.size());
}

void AppendBytesField(std::string& message, uint32_t number, std::string_view bytes) {
  AppendVarint(message, uint64_t{number} << 3 | kDelimited);
  AppendVarint(message, bytes.size());
  message += bytes;
}

void AppendIntegerField(std::string& message, uint32_t number, uint64_t value) {
  AppendVarint(message, uint64_t{number} << 3 | kVarint);
  AppendVarint(message, value);
}

}  // namespace tfreplay
