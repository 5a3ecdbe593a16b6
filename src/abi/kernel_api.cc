#include "abi/kernel_api.h"

#include <array>

namespace tfreplay::abi {
namespace {

constexpr size_t kContextWords = 128;

}  // namespace

// Each of these calls a getter of the C API on a fake context, in which every word encodes its own
// offset. So the getter's result is the offset that it read.
ptrdiff_t KernelApi::MeasureParametersOffset() const {
  std::array<int64_t, kContextWords> step_ids{};
  std::array<const int64_t*, kContextWords> context{};
  for (size_t word = 0; word < kContextWords; ++word) {
    step_ids[word] = static_cast<int64_t>(word * sizeof(void*));
    context[word] = &step_ids[word];
  }
  return Function<int64_t(void*)>(library, "TF_StepId")(context.data());
}

ptrdiff_t KernelApi::MeasureOutputsOffset() const {
  std::array<size_t, kContextWords> context{};
  for (size_t word = 0; word < kContextWords; ++word) context[word] = 2 * word * sizeof(void*);
  return output_count(context.data());
}

}  // namespace tfreplay::abi
