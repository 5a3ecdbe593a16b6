#include "tfreplay/tensor_summary.h"

#define XXH_INLINE_ALL  // The worker links nothing but libc.
#include <xmmintrin.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include "core/dtype.h"
#include "core/small_float.h"
#include "core/wide_hash.h"

namespace tfreplay {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Elements in a block: few enough that a lane's count cannot overflow, and that a block stays in
// the cache.
constexpr size_t kBlock = 4096;

struct Totals {
  TensorSummary summary{kInfinity, -kInfinity};
  double sum = 0;  // Times kScale.
  int64_t count = 0;
};

// Keeps a sum of huge doubles finite.
template <typename Real>
constexpr double kScale = sizeof(Real) == 8 ? 0x1p-40 : 1;

void AddOne(double value, double scale, Totals& totals) {
  TensorSummary& summary = totals.summary;
  summary.nans += std::isnan(value) ? 1 : 0;
  summary.positive_infinities += value == kInfinity ? 1 : 0;
  summary.negative_infinities += value == -kInfinity ? 1 : 0;
  summary.zeros += value == 0 ? 1 : 0;
  if (!std::isfinite(value)) return;
  summary.min = std::min(summary.min, value);
  summary.max = std::max(summary.max, value);
  totals.sum += value * scale;
}

// The vector loop assumes finite values. If the block's sum shows a NaN or an infinity, the scalar
// loop does the block again. `Sums` has a double for each of the vector's lanes.
template <typename Real, typename Vector, typename Sums>
[[gnu::always_inline]] inline void AddBlock(const char* bytes, size_t count, Totals& totals) {
  constexpr size_t kLanes = sizeof(Vector) / sizeof(Real);
  constexpr auto kRealScale = static_cast<Real>(kScale<Real>);

  Vector low = Vector{} + std::numeric_limits<Real>::infinity(), high = -low;
  decltype(low == high) zeros{};
  Sums sums{};
  size_t done = 0;
  for (; done + kLanes <= count; done += kLanes) {
    __builtin_prefetch(bytes + done * sizeof(Real) + 2048);
    Vector values;
    std::memcpy(&values, bytes + done * sizeof(Real), sizeof(values));
    low = values < low ? values : low;
    high = values > high ? values : high;
    zeros -= values == 0;
    sums += __builtin_convertvector(values * kRealScale, Sums);
  }
  double sum = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) sum += sums[lane];
  if (!std::isfinite(sum)) done = 0;
  for (size_t lane = 0; lane < kLanes && done > 0; ++lane) {
    totals.summary.min = std::min<double>(totals.summary.min, low[lane]);
    totals.summary.max = std::max<double>(totals.summary.max, high[lane]);
    totals.summary.zeros += zeros[lane];
  }
  if (done > 0) totals.sum += sum;
  for (Real value; done < count; ++done) {
    std::memcpy(&value, bytes + done * sizeof(Real), sizeof(value));
    AddOne(value, kScale<Real>, totals);
  }
  totals.count += static_cast<int64_t>(count);
}

using Floats [[gnu::vector_size(32)]] = float;
using Doubles [[gnu::vector_size(32)]] = double;
using WideDoubles [[gnu::vector_size(64)]] = double;

[[gnu::target_clones("avx512f", "avx2", "default")]] void AddFloats(const char* bytes, size_t count,
                                                                    Totals& totals) {
  AddBlock<float, Floats, WideDoubles>(bytes, count, totals);
}

[[gnu::target_clones("avx2", "default")]] void AddDoubles(const char* bytes, size_t count,
                                                          Totals& totals) {
  AddBlock<double, Doubles, Doubles>(bytes, count, totals);
}

// Any other number is widened first.
template <typename Stored, typename Widen>
void AddWidened(std::string_view bytes, const Widen& widen, Totals& totals) {
  std::array<double, kBlock> values;
  const size_t count = bytes.size() / sizeof(Stored);
  for (size_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof(Stored)], sizeof(stored));
    values[i] = static_cast<double>(widen(stored));
  }
  AddDoubles(reinterpret_cast<const char*>(values.data()), count, totals);
}

template <DType kType>
float DecodeHalf(uint16_t bits) {
  static const std::vector<float> kValues = [] {
    std::vector<float> values(1 << 16);
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = static_cast<float>(DecodeSmallFloat(kType, i));
    return values;
  }();
  return kValues[bits];
}

template <typename Signed>
void AddIntegers(std::string_view bytes, bool is_signed, Totals& totals) {
  is_signed ? AddWidened<Signed>(bytes, std::identity(), totals)
            : AddWidened<std::make_unsigned_t<Signed>>(bytes, std::identity(), totals);
}

// `size` is that of one number.
void Add(std::string_view block, DType dtype, size_t size, Totals& totals) {
  const bool is_signed = TraitsOf(dtype).kind == DTypeClass::kSigned;
  if (dtype == DType::kFloat16)
    return AddWidened<uint16_t>(block, DecodeHalf<DType::kFloat16>, totals);
  if (dtype == DType::kBfloat16)
    return AddWidened<uint16_t>(block, DecodeHalf<DType::kBfloat16>, totals);
  if (IsFloating(dtype) && size > 1)
    return (size == 4 ? AddFloats : AddDoubles)(block.data(), block.size() / size, totals);
  if (IsFloating(dtype))
    return AddWidened<uint8_t>(
        block, [&](uint8_t bits) { return DecodeSmallFloat(dtype, bits); }, totals);
  if (size == 1) return AddIntegers<int8_t>(block, is_signed, totals);
  if (size == 2) return AddIntegers<int16_t>(block, is_signed, totals);
  (size == 4 ? AddIntegers<int32_t> : AddIntegers<int64_t>)(block, is_signed, totals);
}

}  // namespace

TensorSummary SummaryOf(const Tensor& tensor) {
  if (!tensor.has_value()) return {};
  const std::string_view bytes = tensor.bytes();
  const DType dtype = tensor.dtype();
  const size_t size = DTypeSize(dtype) / (TraitsOf(dtype).kind == DTypeClass::kComplex ? 2 : 1);
  // This may run on one of TensorFlow's threads, which flush denormal numbers to zero.
  constexpr unsigned kFlushesDenormals = 0x8040;
  const unsigned mode = _mm_getcsr();
  _mm_setcsr(mode & ~kFlushesDenormals);
  Totals totals;
  for (size_t at = 0; size > 0 && at < bytes.size(); at += kBlock * size)
    Add(bytes.substr(at, kBlock * size), dtype, size, totals);

  TensorSummary& summary = totals.summary;
  const auto finite = static_cast<double>(totals.count - summary.nans - summary.infinities());
  if (finite == 0) summary.min = summary.max = TensorSummary().min;
  if (finite > 0)
    summary.mean =
        totals.sum / finite / (IsFloating(dtype) && size == 4 ? kScale<float> : kScale<double>);
  summary.hash = __builtin_cpu_supports("avx2") ? HashWithAvx2(bytes.data(), bytes.size())
                                                : XXH3_64bits(bytes.data(), bytes.size());
  _mm_setcsr(mode);
  return summary;
}

}  // namespace tfreplay
