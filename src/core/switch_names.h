// The names under which Request::switches are recorded.
#pragma once

#include "tfreplay/call.h"

namespace tfreplay {

constexpr const char* kOpsAsFunctions = "ops_as_functions";
constexpr const char* kCompileOps = "compile_ops";
constexpr const char* kSoftPlacement = "soft_placement";
constexpr const char* kDeterminism = "determinism";
// TensorFloat-32, which is on by default.
constexpr const char* kTf32 = "tf32";
// A Session has no Configure, so each call that runs or optimises its graph has kTf32 while that is
// off.
constexpr bool CarriesTf32(CallKind kind) {
  return kind == CallKind::kRun || kind == CallKind::kPRunSetup || kind == CallKind::kPRun ||
         kind == CallKind::kMakeCallable || kind == CallKind::kRunCallable;
}
// The context has become one worker of a cluster, so its collectives reach other processes.
constexpr const char* kHasPeers = "has_peers";

}  // namespace tfreplay
