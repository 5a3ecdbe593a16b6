// What the text and the JSON of a benchmark both say.
#include "report/bench_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tfreplay {

std::string_view ChangeName(const RatioEstimate& ratio) {
  if (ratio.is_slower()) return "slower";
  return ratio.is_faster() ? "faster" : "same";
}

std::vector<std::string> BenchNotes(const BenchReport& report) {
  const BenchResult& result = report.result;
  const SetupTimes& own = result.setups.front();
  std::vector<std::string> notes;
  uint64_t unmeasured = 0;
  for (const SetupTimes& times : result.setups) {
    unmeasured = std::max(unmeasured, times.unmeasured_calls);
    for (const std::string& note : times.pass_result.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
  }
  if (result.has_failed()) return notes;

  if (report.is_repeatability_test)
    notes.emplace_back("the two setups are the same, so this is a test of repeatability");
  if (unmeasured > 0)
    notes.push_back(Count(unmeasured, "call") +
                    " could not be run or repeated, and so could not be timed");
  if (own.pass_result.has_losses)
    notes.emplace_back("the source lacks some of the program's calls, so those are not timed");
  if (result.counts_first_calls)
    notes.emplace_back(
        "no call could be run twice, so these are the times of first calls, optimising included; "
        "record more calls");
  uint64_t left_out = 0;
  for (const SignatureTimes& times : own.signatures)
    left_out += times.is_counted ? 0 : times.group.calls;
  if (left_out > 0)
    notes.push_back(fmt::format(
        "the totals leave out {} that set things up, or came only once and cannot be repeated",
        Count(left_out, "call")));
  if (own.signatures[result.main].ops_ns == 0 && !own.pass_result.is_converted())
    notes.emplace_back(
        "the main signature's trace shows no ops, which happens in a function with jit_compile; "
        "--set xla=off shows them");
  if (unmeasured == 0 && own.signatures[result.main].threads < report.concurrency)
    notes.emplace_back(
        "calls that change state or take recorded values ran one at a time, despite --concurrency");
  if (own.tracing_cost)
    notes.push_back(fmt::format(
        "the times of ops come from traced runs, which took {:.2f} times as long as the others",
        *own.tracing_cost));
  return notes;
}

}  // namespace tfreplay
