#include "tensor/screen.h"

#include <cstring>
#include <limits>
#include <type_traits>

#include "core/assertion.h"

namespace tfreplay {
namespace {

constexpr size_t kVectorBytes = 32;
constexpr size_t kAhead = 2048;  // The prefetch distance, in bytes.
using Floats [[gnu::vector_size(kVectorBytes)]] = float;
using Doubles [[gnu::vector_size(kVectorBytes)]] = double;

// Returns the count, or -1.
template <typename Float, typename Vector>
[[gnu::always_inline]] inline int64_t ScreenVectors(std::string_view actual, const char* expected,
                                                    Tolerance tolerance, double worst) {
  using Mask = decltype(Vector{} < Vector{});
  // The margins cover this arithmetic's rounding, so the exact formula would say the same.
  constexpr Float kMargin = 8 * std::numeric_limits<Float>::epsilon();
  constexpr Float kTiny = std::numeric_limits<Float>::min();
  const auto rtol = static_cast<Float>(tolerance.rtol);
  const auto atol = static_cast<Float>(tolerance.atol);
  const Float share = static_cast<Float>(worst) * (1 + kMargin);
  const bool is_exact = rtol == 0 && atol == 0;
  const Float least_scale = is_exact ? 1 : 0;
  const Mask magnitude = ~reinterpret_cast<Mask>(-Vector{});

  Mask settled = ~Mask{};
  Mask counts{};
  for (size_t at = 0; at < actual.size(); at += kVectorBytes) {
    __builtin_prefetch(&actual[at] + kAhead);
    __builtin_prefetch(expected + at + kAhead);
    Mask ours;
    Mask theirs;
    std::memcpy(&ours, &actual[at], kVectorBytes);
    std::memcpy(&theirs, expected + at, kVectorBytes);
    const Vector difference = reinterpret_cast<Vector>(ours) - reinterpret_cast<Vector>(theirs);
    const auto error = reinterpret_cast<Vector>(reinterpret_cast<Mask>(difference) & magnitude);
    const Vector allowed = atol + rtol * reinterpret_cast<Vector>(theirs & magnitude);
    // An infinity on the expected side makes these false, as does any NaN.
    const Vector slack = allowed * kMargin + kTiny;
    const Vector excess = error - allowed;
    const Mask is_clear =
        reinterpret_cast<Vector>(reinterpret_cast<Mask>(excess) & magnitude) > slack;
    const Mask is_no_worse = error < (allowed + least_scale) * share;
    settled &= (ours == theirs) | (is_clear & is_no_worse);
    counts -= excess > slack;
  }
  int64_t count = 0;
  for (size_t lane = 0; lane < kVectorBytes / sizeof(Float); ++lane) {
    if (settled[lane] == 0) return -1;
    count += counts[lane];
  }
  return count;
}

[[gnu::target_clones("avx2", "default")]] int64_t ScreenFloats(std::string_view actual,
                                                               const char* expected,
                                                               Tolerance tolerance, double worst) {
  return ScreenVectors<float, Floats>(actual, expected, tolerance, worst);
}

[[gnu::target_clones("avx2", "default")]] int64_t ScreenDoubles(std::string_view actual,
                                                                const char* expected,
                                                                Tolerance tolerance, double worst) {
  return ScreenVectors<double, Doubles>(actual, expected, tolerance, worst);
}

// Whether a float holds this limit to full precision.
bool IsOrdinary(double limit) { return limit == 0 || (limit > 1e-30 && limit < 1e30); }

}  // namespace

template <typename Float>
std::optional<int64_t> Screen(std::string_view actual, std::string_view expected,
                              Tolerance tolerance, double worst) {
  TFREPLAY_ASSERT(actual.size() == expected.size());
  if (actual.size() % kVectorBytes != 0 || !IsOrdinary(tolerance.rtol) ||
      !IsOrdinary(tolerance.atol))
    return std::nullopt;
  const auto screen = std::is_same_v<Float, float> ? ScreenFloats : ScreenDoubles;
  const int64_t count = screen(actual, expected.data(), tolerance, worst);
  return count >= 0 ? std::optional(count) : std::nullopt;
}

template std::optional<int64_t> Screen<float>(std::string_view, std::string_view, Tolerance,
                                              double);
template std::optional<int64_t> Screen<double>(std::string_view, std::string_view, Tolerance,
                                               double);

}  // namespace tfreplay
