#include "measure/model_verdict.h"

#include <algorithm>

#include "core/op_names.h"
#include "replay/coverage.h"
#include "replay/idle_settings.h"
#include "replay/tolerances.h"

namespace tfreplay {
namespace {

// No replay keeps a model's ledger, so its trace must show what ran.
void NoteIdleSettings(SetupTimes& times) {
  const auto is_cluster = [](const OpCost& cost) { return RunsXlaCluster(cost.op); };
  Findings findings;
  ReportIdleSettings(times.setup,
                     {.ran_xla_cluster = std::ranges::any_of(times.ops, is_cluster),
                      .may_have_gpu = !times.gpu_peak_bytes.empty(),
                      .float64 = {.has_widened = times.pass_result.was_widened}},
                     findings);
  findings.AddTo(times.pass_result.coverage);
}

}  // namespace

void CompareModelOutputs(const SetupSamples& own, const SetupSamples& base,
                         const ReplayOptions& judging, PassResult& pass_result) {
  const NamedTensors& expected = base.rounds.front().pass_result.first_outputs;
  pass_result.verdict = Verdict::kIdentical;
  if (expected.empty())
    AddUnchecked(pass_result.coverage, {FindingCode::kNothingToCompare, 1, false,
                                        "nothing is fetched", "name an output with --fetch"});
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto agreement_of = [&](const PassSamples& pass) {
      return Compare(pass.pass_result.first_outputs.at(i).second, expected[i].second,
                     ToleranceFor(judging, expected[i].first, expected[i].second.dtype()))
          .agreement;
    };
    const Agreement agreement = agreement_of(own.rounds.front());
    if (agreement_of(base.traced) > Agreement::kClose) {
      AddUnchecked(
          pass_result.coverage,
          {FindingCode::kNotRepeatable, 1, false,
           expected[i].first + " differs from run to run on one setup, or cannot be compared",
           "seed the model's random ops, or choose other outputs with --fetch"});
      continue;
    }
    Verdict verdict = agreement == Agreement::kIdentical ? Verdict::kIdentical : Verdict::kClose;
    if (agreement > Agreement::kClose) verdict = Verdict::kDiverged;
    if (verdict <= pass_result.verdict) continue;
    pass_result.verdict = verdict;
    if (verdict == Verdict::kDiverged)
      pass_result.finding = expected[i].first + " differs beyond tolerance between the setups";
  }
}

void SettleModel(const ReplayOptions& judging, SetupTimes& times) {
  NoteIdleSettings(times);
  PassResult& pass_result = times.pass_result;
  ReplayResult ledger;
  ledger.coverage = std::move(pass_result.coverage);
  SettleVerdict(judging.accept, ledger);
  pass_result.coverage = std::move(ledger.coverage);
  if (!pass_result.verdict || ledger.verdict <= *pass_result.verdict) return;
  pass_result.verdict = ledger.verdict;
  pass_result.finding = ledger.findings.front().message;
}

}  // namespace tfreplay
