#include "interchange/flatbuffer.h"

#include <algorithm>

#include "core/limits.h"
#include "tfreplay/status.h"

namespace tfreplay {

FlatBytes::FlatBytes(std::string_view bytes)
    : bytes_(bytes), budget_(MostUnpackedBytes(0) + 8 * bytes.size()) {}

std::string_view FlatBytes::Range(uint64_t from, uint64_t size) const {
  if (from > bytes_.size() || size > bytes_.size() - from)
    throw Error("it points past its own end, as a file does that was cut short");
  return bytes_.substr(from, size);
}

void FlatBytes::Charge(uint64_t bytes) const {
  if (bytes > budget_) throw Error("it claims far more than a file of its size can hold");
  budget_ -= bytes;
}

FlatPlace FlatTable::FieldAt(int slot) const {
  if (place_ == 0) return 0;
  const FlatPlace layout = place_ - bytes_->At<int32_t>(place_);
  const int entry = 4 + 2 * slot;
  const int offset =
      entry + 2 <= bytes_->At<uint16_t>(layout) ? bytes_->At<uint16_t>(layout + entry) : 0;
  return offset != 0 ? place_ + offset : 0;
}

FlatPlace FlatTable::Target(int slot) const {
  const FlatPlace field = FieldAt(slot);
  return field != 0 ? field + bytes_->At<uint32_t>(field) : 0;
}

std::string_view FlatTable::List(int slot, size_t size) const {
  const FlatPlace list = Target(slot);
  return list != 0 ? bytes_->Range(list + 4, bytes_->At<uint32_t>(list) * size) : "";
}

std::string FlatTable::Text(int slot) const {
  const std::string_view text = List(slot, 1);
  bytes_->Charge(text.size());
  return std::string(text);
}

std::vector<FlatTable> FlatTable::Tables(int slot) const {
  constexpr size_t kBytesToDescribeOne = 256;
  std::vector<FlatTable> tables;
  const std::vector<uint32_t> offsets = Numbers<uint32_t>(slot);
  bytes_->Charge(offsets.size() * kBytesToDescribeOne);
  tables.reserve(offsets.size());
  for (FlatPlace entry = Target(slot); const uint32_t offset : offsets) {
    entry += 4;
    tables.emplace_back(*bytes_, entry + offset);
  }
  return tables;
}

FlatPlace FlatPrefix::Prepend(const void* bytes, size_t size) {
  const std::string_view view(static_cast<const char*>(bytes), size);
  reversed_.append((4 - size % 4) % 4, '\0');
  reversed_.append(view.rbegin(), view.rend());
  return front();
}

FlatPlace FlatPrefix::PrependWord(int64_t word) {
  const auto bits = static_cast<uint32_t>(word);
  return Prepend(&bits, sizeof bits);
}

FlatPlace FlatPrefix::AddIntegers(const std::vector<int32_t>& integers) {
  Prepend(integers.data(), integers.size() * sizeof(int32_t));
  return PrependWord(std::ssize(integers));
}

FlatPlace FlatPrefix::AddText(std::string_view text) {
  const std::string terminated(text);
  Prepend(terminated.c_str(), text.size() + 1);
  return PrependWord(std::ssize(text));
}

FlatPlace FlatPrefix::AddTables(const std::vector<FlatPlace>& tables) {
  std::for_each(tables.rbegin(), tables.rend(), [&](FlatPlace table) { PrependOffsetTo(table); });
  return PrependWord(std::ssize(tables));
}

FlatPlace FlatPrefix::AddTable(std::vector<Field> fields) {
  std::erase_if(fields, [](const Field& field) { return field.value == 0; });
  // Its own size, the table's, and then each slot's offset.
  std::vector<uint16_t> layout(2);
  for (size_t i = fields.size(); i-- > 0;) {
    const Field& field = fields[i];
    field.is_place ? PrependOffsetTo(field.value) : PrependWord(field.value);
    layout.resize(std::max<size_t>(layout.size(), field.slot + 3));
    layout[field.slot + 2] = 4 + 4 * i;
  }
  layout.resize(layout.size() + layout.size() % 2);
  layout[0] = 2 * layout.size();
  layout[1] = 4 + 4 * fields.size();
  const FlatPlace table = PrependWord(layout[0]);
  Prepend(layout.data(), layout[0]);
  return table;
}

std::string FlatPrefix::Finish(FlatPlace root, std::string_view identifier) {
  constexpr size_t kAlignment = 64, kHeader = 8;
  reversed_.append(kAlignment - (reversed_.size() + kHeader) % kAlignment, '\0');
  Prepend(identifier.data(), identifier.size());
  PrependOffsetTo(root);
  return {reversed_.rbegin(), reversed_.rend()};
}

}  // namespace tfreplay
