// Gathers what each call of a recording passed out of its graph: to the terminal, a summary, a file
// or Python. A diff compares those values as it does outputs.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "calls/call_reader.h"

namespace tfreplay {

// Not thread-safe.
class HandedOut {
 public:
  void Add(const ValueTaken& taken);
  // Call it for each call that runs ops, as it ends. The values keep the order of their runs.
  std::vector<OutsideValue> TakeFor(const CallReader::Call& call);

 private:
  std::map<std::pair<ProcessId, CallId>, std::vector<OutsideValue>> waiting_;
};

// Orders both lists so that each run has the same place as its counterpart. Returns false if some
// run has none.
bool AlignRuns(std::vector<OutsideValue>& first, std::vector<OutsideValue>& second);

// Whether the input is a result. A file's name is not, as each run may have a folder of its own.
bool IsHandedOutResult(const OutsideValue& value, size_t input);

}  // namespace tfreplay
