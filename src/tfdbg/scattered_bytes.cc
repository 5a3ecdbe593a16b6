#include "tfdbg/scattered_bytes.h"

#include <algorithm>
#include <array>
#include "core/proto_fields.h"
#include "core/varint.h"

namespace tfreplay {
namespace {

constexpr size_t kLongestRest = size_t{16} << 10;

std::string Gathered(const ScatteredBytes& bytes) {
  std::string text(bytes.size(), '\0');
  bytes.CopyTo(text.data());
  return text;
}

struct SplitMessage {
  std::string rest;  // The message without the field.
  ScatteredBytes field;
};

// Splits off the one field that makes the message large. Returns nothing unless that field has this
// number.
std::optional<SplitMessage> SplitAt(uint32_t number, const ScatteredBytes& message) {
  constexpr uint64_t kVarint = 0, kFixed64 = 1, kDelimited = 2;
  const std::string head = Gathered(message.Part(0, kLongestRest));
  for (std::string_view unread = head; !unread.empty();) {
    const size_t start = head.size() - unread.size();
    const uint64_t tag = TakeVarint(unread).value_or(UINT64_MAX);
    const auto length = tag % 8 == kFixed64 ? sizeof(double) : TakeVarint(unread);
    if (!length || tag % 8 > kDelimited) break;
    if (tag % 8 == kVarint) continue;
    if (*length <= unread.size()) {
      unread.remove_prefix(*length);
      continue;
    }
    const size_t offset = head.size() - unread.size();
    const size_t left = message.size() - offset;
    if (tag != (uint64_t{number} << 3 | kDelimited) || *length > left ||
        left - *length > kLongestRest)
      break;
    return SplitMessage{
        head.substr(0, start) + Gathered(message.Part(offset + *length, kLongestRest)),
        message.Part(offset, *length)};
  }
  return std::nullopt;
}

}  // namespace

ScatteredBytes ScatteredBytes::Own(std::string bytes) {
  const auto owned = std::make_shared<const std::string>(std::move(bytes));
  return {{*owned}, owned};
}

size_t ScatteredBytes::size() const {
  size_t total = 0;
  for (const std::string_view part : parts) total += part.size();
  return total;
}

ScatteredBytes ScatteredBytes::Part(size_t offset, size_t count) const {
  ScatteredBytes chosen{{}, owner};
  for (const std::string_view part : parts) {
    if (offset < part.size() && count > 0)
      count -= chosen.parts.emplace_back(part.substr(offset, count)).size();
    offset -= std::min(offset, part.size());
  }
  return chosen;
}

char* ScatteredBytes::CopyTo(char* out) const {
  for (const std::string_view part : parts) out += part.copy(out, part.size());
  return out;
}

std::optional<ScatteredBytes> ParseAllButContent(const ScatteredBytes& bytes, tf::Event& event) {
  constexpr std::array<uint32_t, 4> kPath = {
      tf::Event::kSummaryFieldNumber, tf::Summary::kValueFieldNumber,
      tf::Summary::Value::kTensorFieldNumber, tf::TensorProto::kTensorContentFieldNumber};
  std::array<std::string, kPath.size()> rests;
  ScatteredBytes inner = bytes;
  for (size_t depth = 0; depth < kPath.size(); ++depth) {
    auto split = SplitAt(kPath[depth], inner);
    if (!split) return std::nullopt;
    rests[depth] = std::move(split->rest);
    inner = std::move(split->field);
  }
  for (size_t depth = kPath.size() - 1; depth-- > 0;)
    AppendBytesField(rests[depth], kPath[depth], rests[depth + 1]);
  if (!event.ParseFromString(rests[0]) || event.summary().value_size() != 1) return std::nullopt;
  return inner;
}

}  // namespace tfreplay
