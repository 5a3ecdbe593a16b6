// The one table of the codes' names, and of the verdict that goes with each.
#include "tfreplay/finding_code.h"

#include "core/assertion.h"
#include "replay/findings.h"

namespace tfreplay {
namespace {

struct CodeFacts {
  std::string_view name;
  Verdict verdict = Verdict::kUnverifiable;
};

// A switch with no default, so that the compiler notices a code that is left out.
CodeFacts FactsOf(FindingCode code) {
  // clang-format off
  switch (code) {
    case FindingCode::kResultDiffers: return {"result-differs", Verdict::kDiverged};
    case FindingCode::kDrift: return {"drift", Verdict::kDrifted};
    case FindingCode::kErrorChanged: return {"error-changed", Verdict::kErrorChanged};
    case FindingCode::kTimedOut: return {"timed-out", Verdict::kTimedOut};
    case FindingCode::kCrashed: return {"crashed", Verdict::kCrashed};
    case FindingCode::kUnsupportedGraph: return {"unsupported-graph", Verdict::kIncompatible};
    case FindingCode::kMissingKernel: return {"missing-kernel", Verdict::kIncompatible};
    case FindingCode::kUnsupportedEager: return {"unsupported-eager", Verdict::kIncompatible};
    case FindingCode::kUnsupportedCallable: return {"unsupported-callable", Verdict::kIncompatible};
    case FindingCode::kNothingToCompare: return {"nothing-to-compare"};
    case FindingCode::kGap: return {"gap"};
    case FindingCode::kDamage: return {"damage"};
    case FindingCode::kUnreadableSource: return {"unreadable-source"};
    case FindingCode::kUnknownCall: return {"unknown-call"};
    case FindingCode::kUnfinishedCall: return {"unfinished-call"};
    case FindingCode::kMissingResult: return {"missing-result"};
    case FindingCode::kMissingFeed: return {"missing-feed"};
    case FindingCode::kMissingSession: return {"missing-session"};
    case FindingCode::kMissingHandle: return {"missing-handle"};
    case FindingCode::kCallsLeftOut: return {"calls-left-out"};
    case FindingCode::kRemoteState: return {"remote-state"};
    case FindingCode::kFilesNotAllowed: return {"files-not-allowed"};
    case FindingCode::kFileChanged: return {"file-changed"};
    case FindingCode::kUncomparedState: return {"uncompared-state"};
    case FindingCode::kUnrecordedEagerOps: return {"unrecorded-eager-ops"};
    case FindingCode::kUncheckedDatasetFunction: return {"unchecked-dataset-function"};
    case FindingCode::kUncheckedWrite: return {"unchecked-write"};
    case FindingCode::kProgramFailed: return {"program-failed"};
    case FindingCode::kPythonCallback: return {"python-callback"};
    case FindingCode::kUnseededOp: return {"unseeded-op"};
    case FindingCode::kXlaRandom: return {"xla-random"};
    case FindingCode::kClock: return {"clock"};
    case FindingCode::kNondeterministicOp: return {"nondeterministic-op"};
    case FindingCode::kCoreCount: return {"core-count"};
    case FindingCode::kDatasetTiming: return {"dataset-timing"};
    case FindingCode::kUnorderedState: return {"unordered-state"};
    case FindingCode::kRace: return {"race"};
    case FindingCode::kRacedSnapshot: return {"raced-snapshot"};
    case FindingCode::kInterruptedCall: return {"interrupted-call"};
    case FindingCode::kErrorMayVary: return {"error-may-vary"};
    case FindingCode::kUnmatchedValue: return {"unmatched-value"};
    case FindingCode::kMissingValue: return {"missing-value"};
    case FindingCode::kSkippedOp: return {"skipped-op"};
    case FindingCode::kNotRunOnCluster: return {"not-run-on-cluster"};
    case FindingCode::kIdleSetting: return {"idle-setting"};
    case FindingCode::kTooManyInfinities: return {"too-many-infinities"};
    case FindingCode::kCallNotRun: return {"call-not-run"};
    case FindingCode::kFailsOnBoth: return {"fails-on-both"};
    case FindingCode::kVariablesUnreadable: return {"variables-unreadable"};
    case FindingCode::kNotRepeatable: return {"not-repeatable"};
    case FindingCode::kUnpairedCall: return {"unpaired-call"};
    case FindingCode::kUnpairedOutput: return {"unpaired-output"};
    case FindingCode::kProgramEndDiffers: return {"program-end-differs"};
    case FindingCode::kUnpairedVariable: return {"unpaired-variable"};
    case FindingCode::kUnmatchedModel: return {"unmatched-model"};
    case FindingCode::kTooFewInputs: return {"too-few-inputs"};
    case FindingCode::kNeedsNetwork: return {"needs-network"};
  }
  // clang-format on
  FailAssertion("the code is a FindingCode", __func__);
}

}  // namespace

std::string_view FindingCodeName(FindingCode code) { return FactsOf(code).name; }

std::vector<FindingCode> UncheckedKinds() {
  std::vector<FindingCode> kinds;
  for (int number = 0; number <= static_cast<int>(FindingCode::kNeedsNetwork); ++number) {
    const auto code = static_cast<FindingCode>(number);
    if (FactsOf(code).verdict == Verdict::kUnverifiable) kinds.push_back(code);
  }
  return kinds;
}

Finding MakeFinding(FindingCode code, std::string message, std::string remedy) {
  return {.verdict = FactsOf(code).verdict,
          .message = std::move(message),
          .remedy = std::move(remedy),
          .code = code};
}

}  // namespace tfreplay
