#include "replay/collective_check.h"

#include "replay/collective_groups.h"
#include "replay/collective_stream.h"
#include "replay/coverage.h"
#include "replay/probe.h"

namespace tfreplay {
namespace {

ReplayOptions OptionsForCollectives(const ReplayOptions& options) {
  ReplayOptions own{.setup = options.setup,
                    .tolerance = options.tolerance,
                    .timeout_seconds = options.timeout_seconds,
                    .load_libraries = options.load_libraries,
                    .stored_tolerances = options.stored_tolerances};
  // No other setting reaches a graph of one op on the CPU, and each would count as idle.
  std::erase_if(own.setup.settings,
                [](const auto& entry) { return !entry.first.starts_with("env."); });
  return own;
}

// The rerun's call numbers mean nothing in the program, so its findings lose them.
void AddCollectiveResults(ReplayResult rerun, ReplayResult& result) {
  for (Finding& finding : rerun.findings) {
    finding.message = "a collective, run again from what the workers sent: " + finding.message;
    finding.call = CallId::kNone;
    if (finding.verdict == Verdict::kDiverged)
      finding.remedy = "if the workers got different values, the fault was in the recorded run";
    for (Difference& difference : finding.differences) difference.call = CallId::kNone;
    const bool is_failure = finding.verdict >= Verdict::kDiverged;
    result.findings.insert(
        is_failure ? std::ranges::find_if(
                         result.findings,
                         [](const Finding& one) { return one.verdict < Verdict::kDiverged; })
                   : result.findings.end(),
        std::move(finding));
  }
  AddCoverage(result.coverage, rerun.coverage);
  result.compared_tensors += rerun.compared_tensors;
  result.identical_tensors += rerun.identical_tensors;
  result.close_tensors += rerun.close_tensors;
  result.rounded_values += rerun.rounded_values;
  if (!result.least_close) result.least_close = std::move(rerun.least_close);
}

}  // namespace

void CheckCollectives(const std::vector<Recording*>& sources, const ReplayOptions& options,
                      Launcher& launcher, ReplayResult& result) {
  // Nothing tells which runs belong to the calls that --calls chooses.
  if (options.calls.first > 1 || options.calls.last != CallRange{}.last) return;
  uint64_t runs = 0;
  CollectiveGroups groups(sources);
  while (!groups.Next().empty()) ++runs;
  if (groups.unmatched() > 0) {
    AddUnchecked(result.coverage, {FindingCode::kCallNotRun, groups.unmatched(), false,
                                   "the workers never got the same result from a collective, and "
                                   "recorded different numbers of its runs",
                                   "record the same steps on every worker"});
  }
  if (runs == 0 && groups.unmatched() == 0) return;
  if (runs > 0)
    AddCollectiveResults(
        Replay(*CollectivesOf(sources), OptionsForCollectives(options), launcher, nullptr), result);
  result.rerun_collectives += runs;
  SettleVerdict(options.accept, result);
}

}  // namespace tfreplay
