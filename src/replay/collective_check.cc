#include "replay/collective_check.h"

#include "replay/collective_stream.h"
#include "replay/coverage.h"
#include "replay/probe.h"

namespace tfreplay {

void CheckCollectives(const std::vector<Recording*>& sources, const ReplayOptions& options,
                      Launcher& launcher, ReplayResult& result) {
  const std::unique_ptr<Recording> stream = CollectivesOf(sources);
  // Those of a part of the calls cannot be told from the others.
  if (options.calls.first > 1 || options.calls.last != CallRange{}.last ||
      std::holds_alternative<ProgramEnd>(stream->Next().value_or(ProgramEnd{})))
    return;
  ReplayOptions own{.setup = options.setup,
                    .tolerance = options.tolerance,
                    .timeout_seconds = options.timeout_seconds,
                    .load_libraries = options.load_libraries};
  // No other setting reaches a graph of one op on the CPU, and each would count as idle.
  std::erase_if(own.setup.settings,
                [](const auto& entry) { return !entry.first.starts_with("env."); });
  ReplayResult rerun = Replay(*stream, own, launcher, nullptr);
  stream->Rewind(TensorValues::kSkip);
  while (const std::optional<Event> event = stream->Next()) {
    const auto* begin = std::get_if<CallBegin>(&*event);
    result.rerun_collectives += begin != nullptr && begin->request.kind == CallKind::kRun ? 1 : 0;
  }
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
  SettleVerdict(options.accept, result);
}

}  // namespace tfreplay
