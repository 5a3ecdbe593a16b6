// Renders a benchmark's result as text and as JSON.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "calls/growth.h"
#include "measure/bench.h"
#include "report/replay_text.h"

namespace tfreplay {

struct BenchReport {
  enum class Kind { kAlone, kAgainstBase, kSweep };

  BenchResult result;
  Kind kind = Kind::kAlone;
  bool is_repeatability_test = false;  // The base is the same setup.
  std::optional<double> max_slowdown;
  int concurrency = 1;
  Growth growth;  // Of the recorded program.
};

StyledText BenchText(const BenchReport& report, Detail detail);
std::string ToJson(const BenchReport& report);

// "slower", "faster" or "same", by the interval.
std::string_view ChangeName(const RatioEstimate& ratio);
// What a reader should know before trusting the figures.
std::vector<std::string> BenchNotes(const BenchReport& report);

}  // namespace tfreplay
