#include "abi/objects.h"

#include <climits>
#include <cstring>

namespace tfreplay::abi {
namespace {

// The reference-counted string keeps its length, capacity and count before its characters.
constexpr ptrdiff_t kOldStringHeader = 24;

// A TF_TString's two lowest bits tell its form; the size stands above them.
enum TStringForm : uint8_t { kSmall = 0, kLarge = 1, kOffset = 2, kView = 3 };

std::string Mangled(std::string_view class_name) {
  return "10tensorflow" + std::to_string(class_name.size()) + std::string(class_name);
}

}  // namespace

std::string_view ReadString(const Layout& layout, const void* string) {
  const auto* characters = FieldAt<const char*>(string, 0);
  return {characters, layout.old_strings ? FieldAt<size_t>(characters, -kOldStringHeader)
                                         : FieldAt<size_t>(string, 8)};
}

std::vector<std::string> ReadStrings(const Layout& layout, const RawVector& strings) {
  std::vector<std::string> copies;
  for (const char* string : strings.Elements(layout.string_size())) {
    copies.emplace_back(ReadString(layout, string));
  }
  return copies;
}

std::string_view ReadTString(const char* tstring) {
  const auto first_byte = FieldAt<uint8_t>(tstring, 0);
  switch (first_byte & 3) {
    case kSmall:
      return {tstring + 1, static_cast<size_t>(first_byte >> 2)};
    case kLarge:
      return {FieldAt<const char*>(tstring, 16), FieldAt<size_t>(tstring, 0) >> 2};
    case kOffset:
      return {tstring + FieldAt<uint32_t>(tstring, 4), FieldAt<uint32_t>(tstring, 0) >> 2};
    default:
      return {FieldAt<const char*>(tstring, 8), FieldAt<size_t>(tstring, 0) >> 2};
  }
}

void InitTString(char* tstring, std::string_view text) {
  std::memset(tstring, 0, kTStringSize);
  if (text.size() <= kTStringSize - 2) {
    tstring[0] = static_cast<char>(text.size() << 2 | kSmall);
    text.copy(tstring + 1, text.size());
    return;
  }
  auto* characters = static_cast<char*>(std::malloc(text.size() + 1));
  if (characters == nullptr) throw std::bad_alloc();
  characters[text.copy(characters, text.size())] = '\0';
  const std::array<size_t, 2> size_and_capacity = {text.size() << 2 | kLarge, text.size()};
  std::memcpy(tstring, size_and_capacity.data(), sizeof(size_and_capacity));
  std::memcpy(tstring + sizeof(size_and_capacity), &characters, sizeof(characters));
}

void FreeTString(char* tstring) {
  if ((tstring[0] & 3) == kLarge) std::free(FieldAt<char*>(tstring, 16));
}

std::string ReadResource(const CApi& api, const Layout& layout, const void* resource) {
  const std::string symbol = "_ZNK10tensorflow14ResourceHandle17SerializeAsString";
  const Function<void(void* result, const void* self)> serialise(
      api.library, symbol + (layout.old_strings ? "Ev" : "B5cxx11Ev"));
  alignas(8) std::array<char, 32> string{};
  serialise(string.data(), resource);
  std::string copy(ReadString(layout, string.data()));

  // The string came from TensorFlow's allocator, which need not be ours.
  const Function<void(void*)> release(api.library, "_ZdlPv");
  auto* characters = FieldAt<char*>(string.data(), 0);
  if (layout.old_strings) {
    if (!copy.empty()) release(characters - kOldStringHeader);
  } else if (characters != &string[16]) {
    release(characters);
  }
  return copy;
}

MessageClass::MessageClass(const Library& library, std::string_view name)
    : byte_size_(library, "_ZNK" + Mangled(name) + "12ByteSizeLongEv"),
      serialise_(library, "_ZNK6google8protobuf11MessageLite16SerializeToArrayEPvi") {}

std::string MessageClass::Serialise(const void* message) const {
  const size_t size = byte_size_(message);
  if (size > INT_MAX) throw Error("a protocol buffer is over 2 GiB");
  std::string bytes(size, '\0');
  if (size > 0 && !serialise_(message, bytes.data(), static_cast<int>(size))) {
    throw Error("a protocol buffer could not be serialised");
  }
  return bytes;
}

bool ParseInto(const Library& library, void* message, std::string_view bytes) {
  const Function<bool(void*, const void*, int)> parse(
      library, "_ZN6google8protobuf11MessageLite14ParseFromArrayEPKvi");
  return bytes.size() <= INT_MAX && parse(message, bytes.data(), static_cast<int>(bytes.size()));
}

Message::Message(const Library& library, std::string_view class_name, std::string_view bytes)
    : destroy_(library, "_ZN" + Mangled(class_name) + "D1Ev") {
  // Old protobufs export the plain constructor, and their other one needs an arena. New ones export
  // only that, some with a flag. Each ignores the arguments that it has no use for.
  const std::string stem = "_ZN" + Mangled(class_name) + "C1E";
  std::string constructor = stem + "v";
  for (const char* parameters : {"PN6google8protobuf5ArenaE", "PN6google8protobuf5ArenaEb"}) {
    if (library.Address(constructor) == nullptr) constructor = stem + parameters;
  }
  Function<void(void*, void* arena, bool)>(library, constructor)(storage_.data(), nullptr, false);
  if (!ParseInto(library, storage_.data(), bytes)) {
    destroy_(storage_.data());
    throw Error("Invalid " + std::string(class_name));
  }
}

TensorReader::TensorReader(const CApi& api, const Layout& layout)
    : api_(api),
      layout_(layout),
      dim_size_(api.library, "_ZNK10tensorflow15TensorShapeBaseINS_11TensorShapeEE8dim_sizeEi") {}

// A Tensor starts with its shape, whose spare bytes hold the dtype and the rank.
DType TensorReader::DTypeOf(const void* tensor) {
  return static_cast<DType>(FieldAt<uint8_t>(tensor, 13));
}

Shape TensorReader::ShapeOf(const void* tensor) const {
  Shape shape(FieldAt<uint8_t>(tensor, 14));
  for (int i = 0; int64_t & size : shape) size = dim_size_(tensor, i++);
  return shape;
}

Tensor TensorReader::ReadType(const void* tensor) const {
  return Tensor::Opaque(DTypeOf(tensor), ShapeOf(tensor));
}

// Tensor::tensor_data() would be simpler, but recent versions abort in it for strings.
const char* TensorReader::ElementsOf(const void* tensor) {
  const void* buffer = BufferOf(tensor);
  return buffer != nullptr ? FieldAt<const char*>(buffer, 16) : nullptr;
}

Tensor TensorReader::Read(const void* tensor) const {
  const DType dtype = DTypeOf(tensor);
  Shape shape = ShapeOf(tensor);
  const char* data = ElementsOf(tensor);
  const auto count = static_cast<size_t>(ElementCount(shape));
  if (count == 0 || data == nullptr) return Tensor::Opaque(dtype, std::move(shape));

  if (const size_t width = DTypeSize(dtype); width > 0)
    return {dtype, std::move(shape), {{data, count * width}, nullptr}};
  if (dtype == DType::kString) {
    std::vector<std::string_view> elements(count);
    for (size_t i = 0; i < count; ++i) {
      elements[i] = layout_.has_tstring ? ReadTString(data + i * kTStringSize)
                                        : ReadString(layout_, data + i * layout_.string_size());
    }
    return Tensor::FromStrings(std::move(shape), elements);
  }
  if (dtype == DType::kResource && count == 1) {
    const std::string handle = ReadResource(api_, layout_, data);
    return Tensor::FromStrings(std::move(shape), {{handle}}, DType::kResource);
  }
  return Tensor::Opaque(dtype, std::move(shape));
}

}  // namespace tfreplay::abi
