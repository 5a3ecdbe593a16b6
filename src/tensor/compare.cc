#include "tensor/compare.h"

#include "core/assertion.h"
#include "tensor/elements.h"
#include "tensor/numeric_text.h"
#include "tensor/tally.h"

namespace tfreplay {
namespace {

constexpr size_t kBlockBytes = 8192;

// Calls `visit` for each block whose bytes differ, with its offset and its bytes in both tensors.
template <typename Visit>
void ForEachUnequalBlock(const Tensor& actual, const Tensor& expected, const Visit& visit) {
  TFREPLAY_ASSERT(actual.bytes().size() == expected.bytes().size());
  for (size_t at = 0; at < actual.bytes().size(); at += kBlockBytes) {
    const std::string_view ours = actual.bytes().substr(at, kBlockBytes);
    const std::string_view theirs = expected.bytes().substr(at, kBlockBytes);
    if (ours != theirs) visit(at, ours, theirs);
  }
}

template <typename Float>
void CompareNative(const Tensor& actual, const Tensor& expected, Tally& tally) {
  const int parts = PartsPerElement(actual.dtype());
  ForEachUnequalBlock(actual, expected, [&](size_t start, auto ours, auto theirs) {
    if (tally.AddScreened<Float>(ours, theirs, parts)) return;
    for (size_t at = 0; at < ours.size(); at += sizeof(Float)) {
      Float our;
      Float their;
      std::memcpy(&our, &ours[at], sizeof(Float));
      std::memcpy(&their, &theirs[at], sizeof(Float));
      tally.Add<double>(static_cast<int64_t>((start + at) / sizeof(Float) >> (parts - 1)), our,
                        their);
    }
  });
}

void CompareDecoded(const Tensor& actual, const Tensor& expected, Tally& tally) {
  const size_t size = DTypeSize(actual.dtype());
  ForEachUnequalBlock(actual, expected, [&](size_t start, auto ours, auto theirs) {
    for (size_t at = 0; at < ours.size(); at += size) {
      const auto index = static_cast<int64_t>((start + at) / size);
      if (ours.substr(at, size) != theirs.substr(at, size))
        tally.Add(index, PartAt(actual, index), PartAt(expected, index));
    }
  });
}

void CompareStrings(const Tensor& actual, const Tensor& expected, Tally& tally) {
  const auto ours = actual.Strings();
  const auto theirs = expected.Strings();
  for (size_t i = 0; i < ours.size(); ++i) {
    if (ours[i] == theirs[i]) continue;
    const auto element = static_cast<int64_t>(i);
    auto numbers = PairSerialisedNumbers(ours[i], theirs[i]);
    if (!numbers) numbers = PairNumbers(ours[i], theirs[i]);
    if (!numbers || actual.dtype() != DType::kString) {
      tally.AddMismatch(element);
      continue;
    }
    for (const auto& [our, their, last_digit] : *numbers)
      tally.Add(element, our, their, last_digit);
  }
}

}  // namespace

Tolerance DefaultTolerance(DType dtype) {
  switch (dtype) {
    case DType::kFloat32:
    case DType::kComplex64:
    case DType::kString:  // For the floats in its text.
      return {1e-4, 1e-5};
    case DType::kFloat64:
    case DType::kComplex128:
      return {1e-8, 1e-10};
    case DType::kFloat16:
      return {1e-3, 1e-3};
    case DType::kBfloat16:
      return {1e-2, 1e-2};
    default:
      return {};
  }
}

Comparison Compare(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.dtype() != expected.dtype()) return {Agreement::kTypesDiffer};
  if (actual.shape() != expected.shape()) return {Agreement::kShapesDiffer};
  if (!actual.has_value() || !expected.has_value()) return {Agreement::kNoValue};
  if (actual.bytes() == expected.bytes()) return {};
  if (actual.dtype() == DType::kVariant) return {Agreement::kNoValue};

  Tally tally(tolerance);
  const DType dtype = actual.dtype();
  if (actual.holds_strings()) {
    CompareStrings(actual, expected, tally);
  } else if (dtype == DType::kFloat32 || dtype == DType::kComplex64) {
    CompareNative<float>(actual, expected, tally);
  } else if (dtype == DType::kFloat64 || dtype == DType::kComplex128) {
    CompareNative<double>(actual, expected, tally);
  } else {
    CompareDecoded(actual, expected, tally);
  }
  return tally.result();
}

}  // namespace tfreplay
