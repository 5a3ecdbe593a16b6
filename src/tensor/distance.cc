#include "tensor/distance.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/assertion.h"
#include "core/dtype.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

constexpr Distance kMismatch{false, std::numeric_limits<double>::infinity()};

int64_t PartCount(const Tensor& tensor) {
  return tensor.element_count() * PartsPerElement(tensor.dtype());
}

template <typename Bits>
Bits BitsAt(const Tensor& tensor, int64_t part, size_t size = sizeof(Bits)) {
  Bits bits{};
  std::memcpy(&bits, &tensor.bytes()[part * size], size);
  return bits;
}

template <typename Read>
Distance Measure(const Tensor& a, const Tensor& b, const Read& read) {
  TFREPLAY_ASSERT(a.dtype() == b.dtype() && a.bytes().size() == b.bytes().size());
  Distance distance;
  for (int64_t i = 0, count = PartCount(a); i < count; ++i) {
    const auto x = read(a, i);
    const auto y = read(b, i);
    if (!std::isfinite(x) || !std::isfinite(y)) {
      if (x == y || (std::isnan(x) && std::isnan(y))) continue;
      return kMismatch;
    }
    distance.is_identical &= x == y && std::signbit(x) == std::signbit(y);
    distance.absolute = std::max(distance.absolute, static_cast<double>(std::abs(x - y)));
    distance.scale =
        std::max(distance.scale, static_cast<double>(std::max(std::abs(x), std::abs(y))));
  }
  return distance;
}

bool HoldsFloats(const Tensor& tensor) {
  return tensor.has_value() && IsFloating(tensor.dtype()) && tensor.dtype() != DType::kFloat4E2m1fn;
}

}  // namespace

Distance DistanceBetween(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape() || a.has_value() != b.has_value())
    return kMismatch;
  if (a.bytes() == b.bytes()) return {};
  if (DTypeSize(a.dtype()) == 0) return kMismatch;
  if (a.dtype() != DType::kFloat32) return Measure(a, b, PartAt);
  return Measure(a, b, [](const Tensor& tensor, int64_t part) {
    return static_cast<double>(BitsAt<float>(tensor, part));
  });
}

std::optional<uint64_t> LargestUlps(const Tensor& a, const Tensor& b) {
  if (!HoldsFloats(a) || !HoldsFloats(b) || a.dtype() != b.dtype() || a.shape() != b.shape())
    return std::nullopt;
  const size_t size = PartSize(a.dtype());
  const uint64_t sign = uint64_t{1} << (8 * size - 1);
  uint64_t largest = 0;
  for (int64_t i = 0, count = PartCount(a); i < count; ++i) {
    const auto x = BitsAt<uint64_t>(a, i, size);
    const auto y = BitsAt<uint64_t>(b, i, size);
    const uint64_t low = std::min(x & ~sign, y & ~sign);
    const uint64_t high = std::max(x & ~sign, y & ~sign);
    const uint64_t ulps = ((x ^ y) & sign) != 0 ? high + low : high - low;
    if (ulps > largest && std::isfinite(PartAt(a, i)) && std::isfinite(PartAt(b, i)))
      largest = ulps;
  }
  return largest;
}

Tensor MovedByOneUlp(const Tensor& tensor) {
  if (!HoldsFloats(tensor)) return tensor;
  std::string bytes(tensor.bytes());
  for (int64_t i = 0, count = PartCount(tensor); i < count; ++i) {
    // Flipping the last bit never carries into the exponent.
    if (const long double part = PartAt(tensor, i); part != 0 && std::isfinite(part))
      bytes[i * PartSize(tensor.dtype())] ^= 1;
  }
  return {tensor.dtype(), tensor.shape(), Bytes::Own(std::move(bytes))};
}

}  // namespace tfreplay
