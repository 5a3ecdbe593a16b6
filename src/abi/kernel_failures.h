// When an op fails, the ops that do not depend on it still run, and may fail too. TensorFlow
// reports only the error that came first. This notes them all, by redirecting the functions through
// which a kernel fails, so it costs a kernel that succeeds nothing.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "abi/imports.h"
#include "abi/kernel_context.h"
#include "tfreplay/status.h"

namespace tfreplay::abi {

constexpr const char* kSetKernelStatus = "_ZN10tensorflow15OpKernelContext9SetStatusE";
constexpr const char* kFailKernel = "_ZN10tensorflow15OpKernelContext10CtxFailureE";
constexpr const char* kFailKernelLoudly =
    "_ZN10tensorflow15OpKernelContext21CtxFailureWithWarningE";

// `imports` must cover those three. `api` must live until the process ends. Not thread-safe.
void TapKernelFailures(const KernelApi& api, ImportTable& imports);

// How many failures have been noted so far. Thread-safe.
uint64_t FailureCount() noexcept;

// Returns Response::rival_errors for a call that has just ended with `reported`, and that began
// when FailureCount was `earlier_failures`. They may include the failures of a call that overlaps.
// Thread-safe.
std::vector<std::string> TakeRivalErrors(const Status& reported, uint64_t earlier_failures);

}  // namespace tfreplay::abi
