// When an op fails, the ops that do not depend on it still run, and may fail too. TensorFlow
// reports only the error that came first. This notes them all, by redirecting the functions through
// which a kernel fails, so it costs a kernel that succeeds nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "abi/c_api.h"
#include "abi/imports.h"
#include "tfreplay/status.h"

namespace tfreplay::abi {

constexpr const char* kSetKernelStatus = "_ZN10tensorflow15OpKernelContext9SetStatusE";
constexpr const char* kFailKernel = "_ZN10tensorflow15OpKernelContext10CtxFailureE";
constexpr const char* kFailKernelLoudly =
    "_ZN10tensorflow15OpKernelContext21CtxFailureWithWarningE";

// `imports` must cover those three. `api` must live until the process ends. Not thread-safe.
void TapKernelFailures(const CApi& api, ImportTable& imports);

// Returns Response::rival_errors for a call that has just ended so. They are the latest failures
// since a call last failed, so they may include those of a call that overlaps. Thread-safe.
std::vector<std::string> TakeRivalErrors(const Status& reported);

}  // namespace tfreplay::abi
