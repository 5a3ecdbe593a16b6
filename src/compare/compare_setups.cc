#include "compare/compare_setups.h"

#include <fmt/core.h>

#include "core/assertion.h"
#include "replay/coverage.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

void CheckRepeatability(const SourceOpener& open, const CompareOptions& options,
                        const Failure& failure, CompareResult& result) {
  // Waiting out a hang a second time would tell little.
  if (!failure.runs_graph || failure.own.unanswered || failure.base.unanswered) return;
  const ScratchFolder scratch;
  std::vector<Finding>& findings = result.replay.findings;
  const Symptom symptom(failure, findings, options.replay);
  result.agrees_with_itself =
      Repeat(open, failure, symptom, options, scratch.path() / "call").agrees_with_itself;
  const std::string_view side = InconstantSide(*result.agrees_with_itself);
  if (side.empty()) return;
  Finding varies = MakeFinding(
      FindingCode::kNotRepeatable,
      fmt::format("{} gives other results when the call is run again from the same state, so the "
                  "difference need not come from the change of setup",
                  side),
      "`tfreplay explain` names the op; threads=1 and inter_threads=1 often make it repeatable");
  varies.call = failure.call.id;
  varies.call_description = "it is not deterministic";
  varies.affected_calls = 1;
  TFREPLAY_ASSERT(!findings.empty());
  AddUnchecked(result.replay.coverage, UncheckedOf(varies));
  findings.insert(findings.begin() + 1, std::move(varies));
  SettleVerdict(options.replay.accept, result.replay);
}

}  // namespace

std::string_view InconstantSide(const Both<bool>& agrees_with_itself) {
  if (agrees_with_itself.own) return agrees_with_itself.base ? "" : "the base";
  return agrees_with_itself.base ? "this setup" : "each side";
}

CompareResult CompareSetups(const SourceOpener& open, const CompareOptions& options,
                            Coupling coupling) {
  LockstepResult run = RunInLockstep(open, options, coupling);
  CompareResult result{.replay = std::move(run.replay),
                       .base_version = run.base_version,
                       .is_repeatability_test = AreSameSetup(options.replay.setup, options.base,
                                                             options.launchers->installations),
                       .is_free_running = coupling != Coupling::kLocked,
                       .drift = std::move(run.drift)};
  if (result.is_free_running) {
    CompareOptions control = options;
    control.replay.setup = options.base;
    control.replay.fail_fast = false;
    control.replay.on_incompatibilities = nullptr;
    result.control = RunInLockstep(open, control, Coupling::kNudged).drift;
  } else if (run.first_failure) {
    CheckRepeatability(open, options, *run.first_failure, result);
  }
  return result;
}

}  // namespace tfreplay
