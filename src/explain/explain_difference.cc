#include "compare/isolation.h"
#include "core/op_names.h"
#include "explain/chance.h"
#include "explain/explain.h"
#include "explain/inquiry.h"
#include "explain/pinned_stream.h"
#include "explain/repeatability.h"
#include "explain/user_terms.h"
#include "replay/invocation_calls.h"
#include "runtime/base_setup.h"

namespace tfreplay {
namespace {

using Result = Explanation::Result;

// Returns why the failure cannot be investigated, or nothing if it can.
std::string ObstacleIn(const Failure& failure) {
  if (!failure.runs_graph) return "the call runs none of the program's ops";
  for (const Outcome* outcome : {&failure.own, &failure.base}) {
    if (outcome->unanswered && outcome->unanswered->verdict < Verdict::kTimedOut)
      return "one of the setups cannot run the call at all";
  }
  return "";
}

// The function is cut out as a recording of its own, and the search goes on there.
Explanation ExplainInvocation(const SourceOpener& open, ExplainOptions options,
                              const DatasetInvocation& invocation, Explanation whole) {
  const fs::path file = options.scratch / "invocation";
  const std::string function = "the dataset function " + DatasetFunctionLabel(invocation.name);
  whole.obstacle = function + " differs only where a dataset runs it";
  if (!IsolateInvocation(*open(), invocation, file)) return whole;
  options.replay.calls = {};
  options.repeats = 0;
  options.insists_on_repeats = false;
  options.replay.on_unused_tolerance = [](const std::string& /*name*/) {};
  Explanation inner = ExplainDifference([&] { return Recording::Open(file); }, options);
  if (inner.call == CallId::kNone) return whole;
  inner.replay = std::move(whole.replay);
  inner.call = whole.call;
  inner.step = 0;
  inner.is_in_dataset_function = true;
  if (inner.culprit && inner.culprit->difference) inner.culprit->difference->call = whole.call;
  inner.notes.push_back(function + " was run by itself, on recorded inputs");
  return inner;
}

// Two replays agreed, or could not be compared. The program's own runs may still differ.
void ExplainVariation(const SourceOpener& open, const ExplainOptions& options,
                      Explanation& explanation) {
  const Repeats repeats = RepeatCalls(open, options, options.repeats);
  explanation.repeated_calls = repeats.calls;
  if (repeats.failure) {
    explanation.replay.verdict = repeats.failure->own.unanswered
                                     ? repeats.failure->own.unanswered->verdict
                                     : Verdict::kDiverged;
    explanation.result = Result::kNotLocated;
    explanation.call = repeats.failure->call.id;
    return Investigate(open, options, *repeats.failure, explanation);
  }
  if (repeats.has_died || (options.insists_on_repeats && repeats.calls == 0)) {
    explanation.result = Result::kNotLocated;
    explanation.replay.verdict = std::max(explanation.replay.verdict, Verdict::kUnverifiable);
    explanation.obstacle =
        repeats.has_died ? "TensorFlow crashed or hung in one replay of three"
                         : "no call can be repeated, as each changes a table, a queue or a file";
  }
  if (explanation.chances.empty()) return;
  explanation.replay.verdict = std::max(explanation.replay.verdict, Verdict::kUnverifiable);
  const auto sure = std::ranges::find_if(explanation.chances, &Chance::is_sure);
  if (sure == explanation.chances.end()) {
    explanation.result = Result::kNotLocated;
    explanation.obstacle =
        "TensorFlow repeats itself, but recorded values stood in for what Python did, which may "
        "not";
    return;
  }
  explanation.result = Result::kFound;
  explanation.obstacle.clear();
  explanation.call = sure->call;
  Culprit& culprit = explanation.culprit.emplace(Culprit{{sure->node, sure->op}, sure->function});
  culprit.covers = {sure->node};
  culprit.is_chance = true;
}

Explanation FindAndInvestigate(const SourceOpener& open, ExplainOptions options) {
  const bool is_same =
      AreSameSetup(options.replay.setup, options.base, options.launchers->installations);
  if (!is_same && options.insists_on_repeats)
    throw Error("--repeat tests one setup against itself; drop --base-tf and --base-set");
  if (!is_same) options.repeats = 0;
  // Two runs of one setup have no rounding to allow for.
  if (ToleranceChoice& chosen = options.replay.tolerance;
      options.repeats > 0 && !chosen.rtol && !chosen.atol)
    chosen = {0, 0};
  CompareOptions search = options;
  search.replay.fail_fast = true;
  LockstepResult run = RunInLockstep(open, search, Coupling::kLocked);
  Explanation explanation{.replay = std::move(run.replay),
                          .setups = {options.replay.setup, options.base},
                          .base_version = run.base_version,
                          .is_repeatability_test = is_same,
                          .repeats = options.repeats};
  if (options.repeats > 0) explanation.chances = FindChances(*open(), options.replay.calls);
  if (explanation.replay.verdict > Verdict::kClose) explanation.result = Result::kNotLocated;
  if (!run.first_failure) {
    if (explanation.result == Result::kNotLocated)
      explanation.obstacle = "no call failed, but not everything could be checked";
    if (options.repeats > 0) ExplainVariation(open, options, explanation);
    return explanation;
  }
  explanation.call = run.first_failure->call.id;
  for (const Finding& finding : explanation.replay.findings) {
    if (finding.call == explanation.call) explanation.step = finding.step;
  }
  if (const auto& invocation = run.first_failure->invocation)
    return ExplainInvocation(open, options, *invocation, std::move(explanation));
  explanation.obstacle = ObstacleIn(*run.first_failure);
  if (explanation.obstacle.empty()) Investigate(open, options, *run.first_failure, explanation);
  if (!run.first_failure->runs_graph && explanation.replay.verdict == Verdict::kDiverged)
    InvestigateSnapshot(open, options, *run.first_failure, explanation);
  const auto takes_element = [](const NamedOp& op) {
    return OutsideKindOf(op.op) == OutsideKind::kIterator || op.op == "OptionalGetValue" ||
           OutsideKindOf(op.op) == OutsideKind::kReduction;
  };
  if (std::ranges::none_of(explanation.region, takes_element)) return explanation;
  // The element itself differs, so one of the dataset's functions should too.
  const auto behind =
      RunInLockstep([&] { return Pinned(open()); }, search, Coupling::kLocked).first_failure;
  if (behind && behind->invocation)
    return ExplainInvocation(open, options, *behind->invocation, std::move(explanation));
  explanation.obstacle =
      "a dataset's element differs, but none of the recorded invocations of its functions does";
  return explanation;
}

}  // namespace

Explanation ExplainDifference(const SourceOpener& open, const ExplainOptions& options) {
  Explanation explanation = FindAndInvestigate(open, options);
  if (options.finds_all && explanation.culprit && explanation.culprits.empty())
    explanation.culprits = {*explanation.culprit};
  AddUserTerms(*open(), explanation);
  return explanation;
}

}  // namespace tfreplay
