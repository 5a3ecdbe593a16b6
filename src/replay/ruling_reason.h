// Puts the referee's evidence into one sentence.
#pragma once

#include "tensor/rounding.h"
#include "tfreplay/replay.h"

namespace tfreplay {

constexpr const char* kReasonOfPrecedent =
    "rounding: it is about as large as what was shown to be rounding in this tensor before";

constexpr const char* kReasonOfDrift = "not shown to be rounding: the two are too far apart";

// `base` names the side that was expected. `ulps` is how far the last controls were moved.
std::string ReasonFor(const Ruling& ruling, std::string_view base, int ulps,
                      Dispute::Objection objection);

}  // namespace tfreplay
