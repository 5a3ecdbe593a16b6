// The names under which Request::switches are recorded.
#pragma once

namespace tfreplay {

constexpr const char* kOpsAsFunctions = "ops_as_functions";
constexpr const char* kCompileOps = "compile_ops";
constexpr const char* kSoftPlacement = "soft_placement";
constexpr const char* kDeterminism = "determinism";
// TensorFloat-32, which is on by default. Each run of a Session has this switch while it is off.
constexpr const char* kTf32 = "tf32";
// The context has become one worker of a cluster, so its collectives reach other processes.
constexpr const char* kHasPeers = "has_peers";

}  // namespace tfreplay
