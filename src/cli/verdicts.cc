#include "cli/verdicts.h"

#include "cli/terminal.h"

namespace tfreplay::cli {

ExitCode ExitCodeOf(Verdict verdict) {
  if (verdict <= Verdict::kClose) return kPassed;
  return verdict <= Verdict::kUnverifiable ? kUndecided : kFailed;
}

void WarnOfEach(const std::vector<std::string>& texts) {
  for (const std::string& text : texts) Warn(text);
}

}  // namespace tfreplay::cli
