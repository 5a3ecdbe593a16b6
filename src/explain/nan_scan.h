// Replays a source, and notes where its outputs and variables are first not finite.
#pragma once

#include "compare/lockstep.h"

namespace tfreplay {

enum class Poison { kNan, kInfinity };

struct Sighting {
  CallInState call;
  Poison poison = Poison::kNan;
  std::optional<NamedValue> value;  // Nothing if the call failed a check of its own for that.
};

struct NanScan {
  ReplayResult replay;
  // In the order in which they are worth a look. The scan stops after the first call with a NaN.
  std::vector<Sighting> sightings;
  std::string doubt;  // Why finding none would prove nothing.
};

NanScan ScanForNans(Recording& source, const CompareOptions& options);

bool Holds(const Tensor& tensor, Poison poison);
// Whether its only infinities are negative ones among other numbers, as in masked logits.
bool LooksLikeMask(const Tensor& tensor);

}  // namespace tfreplay
