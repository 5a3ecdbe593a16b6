// The TensorFlow that the recorded program has loaded.
#pragma once

#include <string>

#include "abi/c_api.h"
#include "abi/layout.h"
#include "abi/objects.h"

namespace tfreplay::hook {

// The definition of `symbol` that ours hides. RTLD_NEXT cannot find it under Python, which loads
// TensorFlow locally.
void* Original(const char* symbol) noexcept;

// Lives until the process ends, since calls may still come while static objects are destroyed.
struct Host {
  abi::CApi api;
  abi::Layout layout = abi::DetectLayout(api);
  abi::TensorReader tensors{api, layout};
  abi::MessageClass graph_def{api.library, "GraphDef"};
  abi::MessageClass config{api.library, "ConfigProto"};
  abi::MessageClass run_options{api.library, "RunOptions"};
  abi::MessageClass run_metadata{api.library, "RunMetadata"};
  abi::MessageClass callable_options{api.library, "CallableOptions"};
};

// Null if this TensorFlow does not export what we need.
const Host* FindHost() noexcept;

}  // namespace tfreplay::hook
