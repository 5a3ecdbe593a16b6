// Gives access to the host: the TensorFlow that the recorded program has loaded.
#pragma once

#include <optional>
#include <string>

#include "abi/c_api.h"
#include "abi/eager_api.h"
#include "abi/layout.h"
#include "abi/objects.h"

namespace tfreplay::hook {

// Returns TensorFlow's definition of a `symbol` that the hook defines too, or null. RTLD_NEXT
// cannot find it under Python, which loads TensorFlow with RTLD_LOCAL.
void* Original(const char* symbol) noexcept;

// Starts the definition of `function` under TensorFlow's `symbol`. The definition that it hides is
// Original<function>().
#define TFREPLAY_INTERPOSE(Result, function, symbol, parameters)                             \
  Result function parameters __asm__(symbol);                                                \
  static auto* Original##function() {                                                        \
    static auto* const original = reinterpret_cast<decltype(&(function))>(Original(symbol)); \
    return original;                                                                         \
  }                                                                                          \
  Result function parameters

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

  std::optional<abi::Eager> eager = abi::Eager::Find(api, layout);
  // Each is null in versions that lack it.
  abi::Query is_deterministic = abi::FindDeterminismQuery(api.library);
  abi::Query uses_tf32 = abi::FindTf32Query(api.library);
  bool (*runs_ops_as_functions)(abi::TfContext*) = api.library.Find<bool(abi::TfContext*)>(
      "_ZNK10tensorflow12EagerContext20RunEagerOpAsFunctionEv");
  void (*set_ops_as_functions)(abi::TfContext*, unsigned char, abi::TfStatus*) =
      api.library.Find<void(abi::TfContext*, unsigned char, abi::TfStatus*)>(
          "TFE_ContextSetRunEagerOpAsFunction");
  bool (*compiles_ops)(abi::TfContext*) = api.library.Find<bool(abi::TfContext*)>(
      "_ZNK10tensorflow12EagerContext17JitCompileRewriteEv");
  void (*debug_info_of)(abi::TfContext*, const char* function, abi::TfBuffer*, abi::TfStatus*) =
      api.library.Find<void(abi::TfContext*, const char*, abi::TfBuffer*, abi::TfStatus*)>(
          "TFE_ContextGetGraphDebugInfo");
  // Covers an eager op's name, attrs and device. TensorFlow finds the op's kernel by it.
  struct Fingerprint {
    uint64_t low;
    uint64_t high;
  };
  Fingerprint (*fingerprint_attrs)(const abi::TfOpAttrs*, std::string_view device) =
      api.library.Find<Fingerprint(const abi::TfOpAttrs*, std::string_view)>(
          "_ZNK10tensorflow11AttrBuilder22BuildCacheKeyForDeviceESt17basic_string_viewIcSt11char_"
          "traitsIcEE");
};

// Returns null if this TensorFlow does not export what we need. The first call's answer is kept, so
// TensorFlow must be loaded by then. Thread-safe.
const Host* FindHost() noexcept;

}  // namespace tfreplay::hook
