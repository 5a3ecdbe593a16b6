// Lets tensors.py time these in one process with NumPy.
#include "tensor/compare.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {
namespace {

Tensor Borrowed(const char* floats, int64_t count) {
  return {DType::kFloat32, {count}, {{floats, count * sizeof(float)}}};
}

}  // namespace

extern "C" int64_t CountBeyondTolerance(const char* actual, const char* expected, int64_t count) {
  return Compare(Borrowed(actual, count), Borrowed(expected, count),
                 DefaultTolerance(DType::kFloat32))
      .beyond_tolerance;
}

extern "C" int64_t CountZeros(const char* floats, int64_t count) {
  return SummaryOf(Borrowed(floats, count)).zeros;
}

}  // namespace tfreplay
