// Turns the samples of all passes into a benchmark's result.
#pragma once

#include <vector>
#include "measure/bench.h"

namespace tfreplay {

struct PassSamples {
  PassResult pass_result;
  std::vector<GroupSamples> groups;
};

struct SetupSamples {
  PassSamples traced;
  std::vector<PassSamples> rounds;
};

// `samples` must have one entry for each of the options' setups, all with the same rounds.
BenchResult Summarise(const Subject& subject, const BenchOptions& options,
                      const std::vector<SetupSamples>& samples);

}  // namespace tfreplay
