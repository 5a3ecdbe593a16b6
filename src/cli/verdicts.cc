#include "cli/verdicts.h"

namespace tfreplay::cli {

ExitCode ExitCodeOf(Verdict verdict) {
  if (verdict <= Verdict::kClose) return kPassed;
  return verdict <= Verdict::kUnverifiable ? kUndecided : kFailed;
}

}  // namespace tfreplay::cli
