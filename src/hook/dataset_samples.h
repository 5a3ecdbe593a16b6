// Records a sample of the invocations of each tf.data function: its inputs, its results, and all
// that its kernels took from outside it. A replay can then check the function by itself, even where
// it cannot run the pipeline again. Everything here is thread-safe.
#pragma once

#include "abi/kernel_taps.h"

namespace tfreplay::hook {

// Call it after the kernels are tapped. Returns whether this build allows it.
bool SampleDatasetFunctions();

[[nodiscard]] bool AnySampleIsOpen() noexcept;
// An invocation's step id is a random number that its thread draws. So is that of each function
// that it calls.
void NoteSampleStep(uint64_t number) noexcept;
// The sampled invocation that a kernel works for, or 0.
uint64_t SampleOf(const abi::KernelContext& kernel) noexcept;
// The value must own its tensors.
void AddToSample(uint64_t sample, OutsideValue value);

}  // namespace tfreplay::hook
