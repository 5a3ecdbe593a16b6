// Makes recorded values stand in for all of a source's datasets and random counters. Each run of a
// call then takes the same ones, and a dataset's function shows only in its recorded invocations.
#pragma once

#include <memory>

#include "tfreplay/recording.h"

namespace tfreplay {

std::unique_ptr<Recording> Pinned(std::unique_ptr<Recording> source);

}  // namespace tfreplay
