#include "tensor/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "core/assertion.h"
#include "core/dtype.h"
#include "tensor/elements.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 14> kTypes = {{
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
}};

struct Header {
  std::string type;  // Without its byte order, such as "f4".
  bool big_endian = false;
  bool column_major = false;
  Shape shape;
  std::string_view data;
};

[[noreturn]] void ThrowDamaged() {
  throw Error("the .npy header is damaged; save the array again with numpy.save");
}

// The text of the header's dictionary from a key's value on.
std::string_view ValueOf(std::string_view dictionary, std::string_view key) {
  const size_t start =
      dictionary.find_first_not_of(": ", dictionary.find(':', dictionary.find(key)));
  if (start == std::string_view::npos) ThrowDamaged();
  return dictionary.substr(start);
}

Shape ParseShape(std::string_view text) {
  if (!text.starts_with('(') || text.find(')') == std::string_view::npos) ThrowDamaged();
  Shape shape;
  for (std::string part : Split(text.substr(1, text.find(')') - 1), ',')) {
    std::erase_if(part, [](char c) { return c == ' ' || c == 'L'; });  // Python 2 wrote "3L".
    if (part.empty()) continue;
    const auto size = ParseNumber<int64_t>(part);
    if (!size) ThrowDamaged();
    shape.push_back(*size);
  }
  return shape;
}

Header ParseHeader(std::string_view bytes) {
  if (!LooksLikeNpy(bytes)) throw Error("this is not a .npy file; save the array with numpy.save");
  if (bytes.size() < 12) ThrowDamaged();
  const size_t length_size = bytes[kMagic.size()] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, &bytes[8], length_size);
  bytes.remove_prefix(8 + length_size);
  if (length > bytes.size()) ThrowDamaged();
  const std::string_view dictionary = bytes.substr(0, length);

  std::string_view type = ValueOf(dictionary, "descr");
  if (type.starts_with('['))
    throw Error("the array has named fields; save each field as an array of its own");
  type = type.substr(1, type.find(type.front(), 1) - 1);
  if (type.size() < 2) ThrowDamaged();
  return {.type = std::string(type.substr(1)),
          .big_endian = type.starts_with('>'),
          .column_major = ValueOf(dictionary, "fortran_order").starts_with("True"),
          .shape = ParseShape(ValueOf(dictionary, "shape")),
          .data = bytes.substr(length)};
}

DType TypeOf(const Header& header, DType expected) {
  const char kind = header.type.front();
  if (kind == 'S' || kind == 'U') return DType::kString;
  if (kind == 'O')
    throw Error(
        "the array holds pickled Python objects; save it with dtype=bytes or a numeric dtype");
  for (const auto& [name, dtype] : kTypes) {
    if (name == header.type) return dtype;
  }
  const bool untyped = kind == 'V' || header.type == "f1";
  if (untyped && DTypeSize(expected) > 0 &&
      header.type.substr(1) == std::to_string(DTypeSize(expected)))
    return expected;
  throw Error("TensorFlow has no type for NumPy's " + header.type +
              "; convert the array with astype");
}

std::string RowMajor(const Header& header, size_t item_size) {
  TFREPLAY_ASSERT(item_size > 0 && header.data.size() % item_size == 0);
  if (!header.column_major) return std::string(header.data);
  std::string data(header.data.size(), '\0');
  for (size_t to = 0; to < data.size(); to += item_size) {
    const auto position = Coordinates(header.shape, static_cast<int64_t>(to / item_size));
    int64_t from = 0;
    for (size_t axis = position.size(); axis-- > 0;)
      from = from * header.shape[axis] + position[axis];
    header.data.copy(&data[to], item_size, from * item_size);
  }
  return data;
}

std::string Utf8FromUtf32(std::string_view units) {
  std::string text;
  for (size_t at = 0; at < units.size(); at += 4) {
    uint32_t point = 0;
    std::memcpy(&point, &units[at], 4);
    const int extra = static_cast<int>(point >= 0x80) + static_cast<int>(point >= 0x800) +
                      static_cast<int>(point >= 0x10000);
    constexpr std::array<uint32_t, 4> kLead = {0, 0xc0, 0xe0, 0xf0};
    text += static_cast<char>(kLead[extra] | point >> (6 * extra));
    for (int i = extra - 1; i >= 0; --i)
      text += static_cast<char>(0x80 | ((point >> (6 * i)) & 0x3f));
  }
  return text;
}

Tensor StringsFrom(const Header& header, std::string_view data, size_t item_size) {
  std::vector<std::string> texts(ElementCount(header.shape));
  for (size_t i = 0; i < texts.size(); ++i) {
    const std::string_view item = data.substr(i * item_size, item_size);
    texts[i] = header.type.starts_with('U') ? Utf8FromUtf32(item) : std::string(item);
    texts[i].erase(texts[i].find_last_not_of('\0') + 1);
  }
  return Tensor::FromStrings(header.shape,
                             std::vector<std::string_view>(texts.begin(), texts.end()));
}

DType NumpyTypeFor(DType dtype) {
  if (std::ranges::any_of(kTypes, [&](const auto& entry) { return entry.second == dtype; }))
    return dtype;
  if (IsFloating(dtype)) return DType::kFloat32;
  const DTypeTraits& traits = TraitsOf(dtype);
  return std::ranges::find_if(kTypes,
                              [&](const auto& entry) {
                                return TraitsOf(entry.second).kind == traits.kind &&
                                       DTypeSize(entry.second) == traits.size;
                              })
      ->second;
}

std::string WithHeader(const std::string& type, const Shape& shape, std::string_view data) {
  std::string sizes;
  for (const int64_t size : shape) sizes += std::to_string(size) + ",";
  std::string dictionary =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, sizes);
  constexpr size_t kPrefixSize = 10;
  constexpr size_t kAlignment = 64;
  dictionary.append(kAlignment - 1 - (kPrefixSize + dictionary.size()) % kAlignment, ' ') += '\n';
  TFREPLAY_ASSERT(dictionary.size() <= UINT16_MAX);
  std::string file(kMagic);
  file += {1, 0, static_cast<char>(dictionary.size()), static_cast<char>(dictionary.size() >> 8)};
  return file.append(dictionary).append(data);
}

}  // namespace

bool LooksLikeNpy(std::string_view bytes) { return bytes.starts_with(kMagic); }

Tensor ParseNpy(std::string_view bytes, DType expected) {
  Header header = ParseHeader(bytes);
  const DType dtype = TypeOf(header, expected);
  const size_t unit = header.type.starts_with('U') ? 4 : 1;
  const size_t item_size = unit * ParseNumber<uint32_t>(header.type.substr(1)).value_or(0);
  const auto count = static_cast<size_t>(ElementCount(header.shape));
  if (item_size == 0) ThrowDamaged();
  if (count > header.data.size() / item_size) {
    throw Error(
        fmt::format("the file is cut short: {} bytes of data cannot hold a {}{}; save it again",
                    header.data.size(), DTypeName(dtype), ShapeText(header.shape)));
  }
  header.data = header.data.substr(0, count * item_size);
  std::string data = RowMajor(header, item_size);
  if (header.big_endian) {
    const size_t word = dtype == DType::kString ? unit : PartSize(dtype);
    for (size_t at = 0; at < data.size(); at += word) std::reverse(&data[at], &data[at + word]);
  }
  if (dtype == DType::kString) return StringsFrom(header, data, item_size);
  return {dtype, header.shape, Bytes::Own(std::move(data))};
}

std::string FormatNpy(const Tensor& tensor) {
  if (!tensor.has_value() || TraitsOf(tensor.dtype()).kind == DTypeClass::kOpaque) {
    throw Error("a " + TypeText(tensor) + " has no values that NumPy can hold");
  }
  if (tensor.holds_strings()) {
    const auto elements = tensor.Strings();
    size_t width = 1;
    for (const std::string_view element : elements) width = std::max(width, element.size());
    std::string data;
    for (const std::string_view element : elements)
      data.append(element).append(width - element.size(), '\0');
    return WithHeader("|S" + std::to_string(width), tensor.shape(), data);
  }
  const Tensor plain = Cast(tensor, NumpyTypeFor(tensor.dtype()));
  const std::string_view name = std::ranges::find(kTypes, plain.dtype(), [](const auto& entry) {
                                  return entry.second;
                                })->first;
  return WithHeader((DTypeSize(plain.dtype()) == 1 ? "|" : "<") + std::string(name), plain.shape(),
                    plain.bytes());
}

}  // namespace tfreplay
