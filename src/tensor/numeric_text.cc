#include "tensor/numeric_text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/proto_fields.h"
#include "tfreplay/tensor.h"

namespace tfreplay {
namespace {

struct Numeral {
  std::string_view text;
  double value = 0;
  bool is_integer = false;
  int decimals = 0;
  int exponent = 0;
};

size_t EndOfDigits(std::string_view text, size_t from) {
  return std::min(text.find_first_not_of("0123456789", from), text.size());
}

// The number that `text` starts with, as printf writes one.
std::optional<Numeral> NumeralAt(std::string_view text) {
  const size_t start = text.starts_with('-') ? 1 : 0;
  if (text.substr(start).starts_with("nan")) return Numeral{text.substr(0, start + 3), NAN};
  const size_t point = EndOfDigits(text, start);
  if (point == start) return std::nullopt;
  Numeral numeral;
  size_t end = point;
  if (text.substr(point).starts_with('.') && EndOfDigits(text, point + 1) > point + 1) {
    end = EndOfDigits(text, point + 1);
    numeral.decimals = static_cast<int>(end - point - 1);
  }
  const std::string_view mark = text.substr(end, 2);
  if ((mark == "e+" || mark == "e-") && EndOfDigits(text, end + 2) > end + 2) {
    const size_t digits = end + 2;
    end = EndOfDigits(text, digits);
    std::from_chars(text.data() + digits, text.data() + end, numeral.exponent);
    if (mark == "e-") numeral.exponent = -numeral.exponent;
  }
  numeral.text = text.substr(0, end);
  numeral.is_integer = end == point;
  if (std::from_chars(text.data(), text.data() + end, numeral.value).ec != std::errc())
    numeral.value = INFINITY;
  return numeral;
}

// The length of an address, a version or a date such as "192.168.1.1" at the start, or else 0.
size_t DottedNameAt(std::string_view text) {
  size_t end = EndOfDigits(text, 0);
  int dots = 0;
  for (; end > 0 && text.substr(end).starts_with('.') && EndOfDigits(text, end + 1) > end + 1;
       ++dots)
    end = EndOfDigits(text, end + 1);
  return dots > 1 ? end : 0;
}

// "0.5" and "0.6" may each be a float's whole value, so short numbers get no such allowance.
double LastDigit(const Numeral& a, const Numeral& b) {
  constexpr int kFewestDecimals = 3;
  if (a.decimals != b.decimals || a.decimals < kFewestDecimals) return 0;
  return std::pow(10.0, std::min(a.exponent, b.exponent) - static_cast<double>(a.decimals));
}

// Whether rounding could turn one into the other. It may flip the sign of a zero.
bool AreFloats(const Numeral& a, const Numeral& b) {
  if (a.value == b.value) return a.value == 0 && std::signbit(a.value) != std::signbit(b.value);
  return !a.is_integer || !b.is_integer;
}

template <typename Float>
std::vector<PrintedNumbers> PairFloats(std::string_view actual, std::string_view expected) {
  std::vector<PrintedNumbers> pairs;
  for (size_t at = 0; at + sizeof(Float) <= actual.size(); at += sizeof(Float)) {
    Float ours = 0;
    Float theirs = 0;
    std::memcpy(&ours, &actual[at], sizeof(Float));
    std::memcpy(&theirs, &expected[at], sizeof(Float));
    if (actual.substr(at, sizeof(Float)) != expected.substr(at, sizeof(Float)))
      pairs.push_back({ours, theirs});
  }
  return pairs;
}

}  // namespace

std::optional<std::vector<PrintedNumbers>> PairSerialisedNumbers(std::string_view actual,
                                                                 std::string_view expected) {
  constexpr uint32_t kDType = 1, kContent = 4;
  const auto dtype = static_cast<DType>(IntegerField(expected, kDType));
  const std::string_view content = BytesField(expected, kContent);
  // The content is the last field, so all that is before it must be the same.
  const size_t header = expected.size() - content.size();
  if ((dtype != DType::kFloat32 && dtype != DType::kFloat64) || actual.size() != expected.size() ||
      content.data() != expected.data() + header || content.size() % DTypeSize(dtype) != 0 ||
      actual.substr(0, header) != expected.substr(0, header))
    return std::nullopt;
  return dtype == DType::kFloat32 ? PairFloats<float>(actual.substr(header), content)
                                  : PairFloats<double>(actual.substr(header), content);
}

std::optional<std::vector<PrintedNumbers>> PairNumbers(std::string_view actual,
                                                       std::string_view expected) {
  std::vector<PrintedNumbers> pairs;
  while (!actual.empty() && !expected.empty()) {
    const size_t sign = expected.starts_with('-') ? 1 : 0;
    if (const size_t name = DottedNameAt(expected.substr(sign)); name > 0) {
      if (!actual.starts_with(expected.substr(0, sign + name))) return std::nullopt;
      actual.remove_prefix(sign + name);
      expected.remove_prefix(sign + name);
      continue;
    }
    const auto ours = NumeralAt(actual);
    const auto theirs = ours ? NumeralAt(expected) : std::nullopt;
    if (!ours || !theirs) {
      if (actual.front() != expected.front()) return std::nullopt;
      actual.remove_prefix(1);
      expected.remove_prefix(1);
      continue;
    }
    if (ours->text != theirs->text) {
      if (!AreFloats(*ours, *theirs)) return std::nullopt;
      pairs.push_back({ours->value, theirs->value, LastDigit(*ours, *theirs)});
    }
    actual.remove_prefix(ours->text.size());
    expected.remove_prefix(theirs->text.size());
  }
  return actual == expected ? std::optional(std::move(pairs)) : std::nullopt;
}

}  // namespace tfreplay
