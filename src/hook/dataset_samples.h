// Records a sample of the invocations of each tf.data function: its inputs, its results, and all
// that its kernels took from outside it. A replay can then check the function by itself, even where
// it cannot run the pipeline again. Everything here is thread-safe.
#pragma once

#include "abi/kernel_taps.h"

namespace tfreplay::hook {

// The limit on the elements that are recorded of a dataset that one call runs to its end. A replay
// holds all values of a call in memory.
constexpr int64_t kMostBytesOfOneDataset = 64 << 20;

// Call it after the kernels are tapped. Returns whether this build allows it.
bool SampleDatasetFunctions();

// A `for` loop over a dataset may be about to run. Its turns are recorded up to a limit, so that a
// replay can give its body the same elements in the same order.
void StartRecordingLoop() noexcept;

[[nodiscard]] bool AnySampleIsOpen() noexcept;
// An invocation's step id is a random number that its thread draws. So is that of each function
// that it calls.
void NoteSampleStep(uint64_t number) noexcept;
// The sampled invocation that a kernel works for, or 0.
uint64_t SampleOf(const abi::KernelContext& kernel) noexcept;
// The value must own its tensors.
void AddToSample(uint64_t sample, OutsideValue value);

// Whether a sampled invocation has used a table. A replay gives it the recorded answers, so only a
// snapshot can check what the table was filled with.
[[nodiscard]] bool SamplesUseTables() noexcept;

}  // namespace tfreplay::hook
