// What kind of thing a Finding reports. A finding's words may change between releases, and its code
// does not, so programs should switch on the code. Later releases add codes. docs/findings.md says
// what each one means.
#pragma once

#include <string_view>
#include <vector>

namespace tfreplay {

enum class FindingCode {
  // Differences.
  kResultDiffers,
  kDrift,
  kErrorChanged,
  kTimedOut,
  kCrashed,

  // What this TensorFlow lacks.
  kUnsupportedGraph,
  kMissingKernel,
  kUnsupportedEager,
  kUnsupportedCallable,

  // What the source lacks.
  kNothingToCompare,
  kGap,
  kDamage,
  kUnreadableSource,
  kUnknownCall,
  kUnfinishedCall,
  kMissingResult,
  kMissingFeed,
  kMissingSession,
  kMissingHandle,
  kCallsLeftOut,
  kRemoteState,
  kFilesNotAllowed,
  kFileChanged,
  kUncomparedState,
  kUnrecordedEagerOps,
  kUncheckedDatasetFunction,
  kUncheckedWrite,
  kProgramFailed,

  // What a replay cannot repeat.
  kPythonCallback,
  kUnseededOp,
  kXlaRandom,
  kClock,
  kNondeterministicOp,
  kCoreCount,
  kDatasetTiming,
  kUnorderedState,
  kRace,
  kRacedSnapshot,
  kInterruptedCall,
  kErrorMayVary,
  kUnmatchedValue,
  kMissingValue,
  kSkippedOp,
  kNotRunOnCluster,
  kIdleSetting,
  kTooManyInfinities,

  // Between two setups, or two recordings.
  kCallNotRun,
  kFailsOnBoth,
  kVariablesUnreadable,
  kNotRepeatable,
  kUnpairedCall,
  kUnpairedOutput,
  kProgramEndDiffers,
  kUnpairedVariable,

  // Between TensorFlow and a converted model.
  kUnmatchedModel,
  kTooFewInputs,

  kNeedsNetwork,
};

// "result-differs", "unseeded-op", and so on.
std::string_view FindingCodeName(FindingCode code);
// The codes that stand for unchecked work, which ReplayOptions::accept can let pass.
std::vector<FindingCode> UncheckedKinds();

}  // namespace tfreplay
