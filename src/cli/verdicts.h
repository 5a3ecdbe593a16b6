// Maps verdicts to exit statuses, and holds what else the commands that give verdicts share.
#pragma once

#include "cli/shared_flags.h"
#include "source/source.h"

namespace tfreplay::cli {

constexpr const char* kVerdictStatuses =
    "Exit status:\n  0  identical, close\n"
    "  1  diverged, error-changed, incompatible, timed-out, crashed\n"
    "  2  bad usage or unreadable input\n  3  unverifiable, drifted\n\n";

ExitCode ExitCodeOf(Verdict verdict);

void WarnOfEach(const std::vector<std::string>& texts);

}  // namespace tfreplay::cli
