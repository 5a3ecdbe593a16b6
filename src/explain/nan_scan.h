// Replays a source, and notes the first outputs and variables that hold a NaN or an infinity.
#pragma once

#include "compare/lockstep.h"
#include "explain/poison.h"

namespace tfreplay {

struct Sighting {
  CallInState call;
  Poison poison = Poison::kNan;
  std::optional<NamedValue> value;  // Nothing if a CheckNumerics op failed the call.
  uint64_t step = 0;
};

struct NanScan {
  ReplayResult replay;
  // In the order in which to investigate them. The scan stops after the first call with a NaN.
  std::vector<Sighting> sightings;
  // The first that makes a NaN on this setup, and made none when it was recorded.
  std::optional<DatasetInvocation> hidden_poisoner;
  std::string doubt;  // Why the scan may have missed a NaN. Empty if it checked everything.
};

NanScan ScanForNans(Recording& source, const CompareOptions& options);

}  // namespace tfreplay
