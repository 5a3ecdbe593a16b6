#include "tfreplay/call.h"

#include <array>

namespace tfreplay {

std::string_view CallKindName(CallKind kind) {
  static constexpr std::array<std::string_view, 21> kNames = {
      "Unknown",     "NewSession", "Create",       "Extend",         "Run",
      "PRunSetup",   "PRun",       "MakeCallable", "RunCallable",    "ReleaseCallable",
      "ListDevices", "Reset",      "Close",        "Finalize",       "NewContext",
      "AddFunction", "Execute",    "ClearCaches",  "RemoveFunction", "Configure",
      "EagerOps"};
  const auto index = static_cast<size_t>(kind);
  return kNames[index < kNames.size() ? index : 0];
}

}  // namespace tfreplay
