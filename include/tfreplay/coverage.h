// The ledger of what a verdict rests on. All that TensorFlow did for a program is checked, is
// outside TensorFlow by nature, or is listed here as unchecked. The counts of the first two are in
// ReplayResult.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tfreplay/finding_code.h"

namespace tfreplay {

// One kind of work that was not checked. Unless it is accepted, the verdict is no pass.
struct Unchecked {
  FindingCode kind = FindingCode::kCallNotRun;
  uint64_t count = 0;  // Of calls, variables, functions or ops, as `message` says.
  bool accepted = false;
  std::string message;  // About the first of them.
  std::string remedy;
};

// Where a dataset cannot be run again, a sample of its functions' invocations is checked instead.
struct DatasetSample {
  uint64_t functions = 0;
  uint64_t checked_invocations = 0;
  uint64_t invocations = 0;  // Of those functions, in the program.
};

struct Coverage {
  std::vector<Unchecked> unchecked;  // One entry for each kind.
  DatasetSample datasets;
};

}  // namespace tfreplay
