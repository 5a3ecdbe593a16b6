// Runs a source on TensorFlow once, and keeps the results of some of its calls in a scratch file.
#pragma once

#include "compare/lockstep.h"

namespace tfreplay {

class BaseResults {
 public:
  // Runs on `options.base`. Throws Error if that does not load, or is not the required version.
  BaseResults(Recording& source, const std::set<CallId>& wanted, const CompareOptions& options);

  [[nodiscard]] const ReplayResult& replay() const { return replay_; }
  // For a call that did not run, the status says why.
  [[nodiscard]] Response Of(CallId call) const;

 private:
  class Keeper;
  struct Kept {
    Tensor type;
    bool has_value = false;
    uint64_t offset = 0;
    uint64_t size = 0;
  };
  struct Result {
    Status status;
    std::vector<Kept> outputs;
  };

  const ScratchFolder scratch_;
  std::map<CallId, Result> results_;
  std::unique_ptr<InputFile> file_;
  ReplayResult replay_;
};

// The call, with the values that its variables have before it on `options.base`.
CallInState StateBefore(Recording& source, CallId call, const CompareOptions& options);

}  // namespace tfreplay
