// Reads the tables of a FlatBuffer, and writes new ones in front of it. A table's fields are known
// by their slots, and a field that is absent reads as zero or as empty.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace tfreplay {

// Where something starts, counted from the start of the FlatBuffer that was read. What is written
// in front of that has a negative place. 0 stands for nothing.
using FlatPlace = int64_t;

// Every read is checked, and throws Error if it would leave the bytes. Not thread-safe.
class FlatBytes {
 public:
  explicit FlatBytes(std::string_view bytes);

  [[nodiscard]] std::string_view Range(uint64_t from, uint64_t size) const;
  // Many tables may share one long list, so what is copied out has a limit.
  void Charge(uint64_t bytes) const;

  template <typename T>
  [[nodiscard]] T At(uint64_t place) const {
    T value{};
    std::memcpy(&value, Range(place, sizeof value).data(), sizeof value);
    return value;
  }

 private:
  std::string_view bytes_;
  mutable uint64_t budget_;
};

// It borrows the bytes. A table at place 0 has no fields.
class FlatTable {
 public:
  FlatTable(const FlatBytes& bytes, FlatPlace place) : bytes_(&bytes), place_(place) {}
  static FlatTable Root(const FlatBytes& bytes) { return {bytes, bytes.At<uint32_t>(0)}; }

  [[nodiscard]] FlatPlace place() const { return place_; }
  [[nodiscard]] FlatPlace FieldAt(int slot) const;
  // What the field points at.
  [[nodiscard]] FlatPlace Target(int slot) const;

  template <typename T>
  [[nodiscard]] T Number(int slot) const {
    const FlatPlace field = FieldAt(slot);
    return field != 0 ? bytes_->At<T>(field) : T{};
  }
  template <typename T>
  [[nodiscard]] std::vector<T> Numbers(int slot) const {
    const std::string_view list = List(slot, sizeof(T));
    bytes_->Charge(list.size());
    std::vector<T> numbers(list.size() / sizeof(T));
    if (!list.empty()) std::memcpy(numbers.data(), list.data(), list.size());
    return numbers;
  }
  // The bytes of a list whose elements have this size.
  [[nodiscard]] std::string_view List(int slot, size_t size) const;
  [[nodiscard]] std::string Text(int slot) const;
  [[nodiscard]] FlatTable Table(int slot) const { return {*bytes_, Target(slot)}; }
  [[nodiscard]] std::vector<FlatTable> Tables(int slot) const;

 private:
  const FlatBytes* bytes_;
  FlatPlace place_;
};

// Offsets point only forwards, so whatever a table names must be added before it.
class FlatPrefix {
 public:
  struct Field {
    int slot = 0;
    int64_t value = 0;  // A number of at most four bytes, or a place.
    bool is_place = false;
  };
  static Field Number(int slot, int64_t number) { return {slot, number, false}; }
  static Field Place(int slot, FlatPlace place) { return {slot, place, true}; }

  FlatPlace AddIntegers(const std::vector<int32_t>& integers);
  FlatPlace AddText(std::string_view text);
  FlatPlace AddTables(const std::vector<FlatPlace>& tables);
  FlatPlace AddTable(std::vector<Field> fields);
  // The bytes to put in front. Their size keeps the alignment of those behind.
  std::string Finish(FlatPlace root, std::string_view identifier);

 private:
  [[nodiscard]] FlatPlace front() const { return -std::ssize(reversed_); }
  FlatPlace Prepend(const void* bytes, size_t size);
  FlatPlace PrependWord(int64_t word);
  FlatPlace PrependOffsetTo(FlatPlace target) { return PrependWord(target - (front() - 4)); }

  std::string reversed_;
};

}  // namespace tfreplay
