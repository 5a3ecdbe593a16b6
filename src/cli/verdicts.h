// Maps verdicts to exit statuses.
#pragma once

#include "cli/command.h"
#include "tfreplay/replay.h"

namespace tfreplay::cli {

// For the help of each command that gives a verdict.
constexpr const char* kVerdictStatuses =
    "Exit status:\n  0  identical, close\n"
    "  1  diverged, error-changed, incompatible, timed-out, crashed\n"
    "  2  bad usage or unreadable input\n  3  unverifiable, drifted\n\n";

ExitCode ExitCodeOf(Verdict verdict);

}  // namespace tfreplay::cli
