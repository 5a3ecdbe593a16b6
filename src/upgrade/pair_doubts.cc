#include "upgrade/pair_doubts.h"

#include <fmt/core.h>

#include "base/text.h"
#include "compare/pair_review.h"

namespace tfreplay {
namespace {

constexpr const char* kTurnDrawsOff = "turn dropout and noise off while you check";

void AddLoneWeights(const WeightPairs& weights, Findings& findings, PairDoubts& doubts) {
  for (const auto& [names, run] :
       {std::pair(&weights.only_first, "old"), std::pair(&weights.only_second, "new")}) {
    if (names->empty()) continue;
    doubts.gaps.push_back(
        findings.Add(FindingCode::kUnpairedVariable,
                     fmt::format("only the {} run computes with {}", run, JoinSome(*names, 4)),
                     "give the layers the same names and sizes in both runs"));
  }
  // If only one graph has weights of its own, a layer has come or gone.
  if (!weights.only_first.empty() && !weights.only_second.empty())
    doubts.excuse = doubts.gaps.back();
}

FindingId ExcuseFor(const RunPairs& runs, const CallPair& pair, Findings& findings) {
  if (runs.TakeOtherTensors(pair))
    return findings.Add(
        FindingCode::kUnpairedCall,
        "the two runs' eager ops take other tensors, so they cannot be given the same inputs",
        "put those ops in a tf.function");
  if (pair.may_be_cut_otherwise)
    return findings.Add(FindingCode::kUnpairedCall,
                        "the two runs' eager ops fall into calls at other places",
                        "put those ops in a tf.function");
  for (const Sketch* call : {&runs.First(pair), &runs.Second(pair)}) {
    if (!call->flow->unmatched_draw.empty())
      return findings.Add(
          FindingCode::kUnseededOp,
          fmt::format("the two graphs cannot be given the same random numbers for {}",
                      call->flow->unmatched_draw),
          "leave that op out while you check");
    if (std::ranges::any_of(*call->weights, [](const Weight& one) {
          return one.is_assigned_inside && one.held->origin == Origin::kTrained;
        }))
      return findings.Add(
          FindingCode::kUnpairedVariable,
          "eager code sets trained weights and uses them at once, so they cannot be replaced",
          "call the model in a tf.function, or through `predict`");
  }
  return FindingId::kNone;
}

// Draws that get the same numbers hide whether two layers share a mask, and whatever a graph makes
// of the difference between two masks.
void AddSharedDraws(const Sketch& a, const Sketch& b, Findings& findings, PairDoubts& doubts) {
  const CallDraws& first = a.flow->draws;
  const CallDraws& second = b.flow->draws;
  const bool is_unrolled = (a.is_stretch && second.has_loop) || (b.is_stretch && first.has_loop);
  if (first.nodes.size() != second.nodes.size() && !is_unrolled) {
    doubts.gaps.push_back(findings.Add(
        FindingCode::kUnseededOp,
        fmt::format("the old graph has {}, and the new one {}, so they cannot be given the same "
                    "random numbers",
                    Count(first.nodes.size(), "random op"), second.nodes.size()),
        kTurnDrawsOff));
  } else if (!first.repeated.empty() || !second.repeated.empty()) {
    doubts.gaps.push_back(findings.Add(
        FindingCode::kUnseededOp,
        fmt::format("{} applies random numbers to one value several times, and can only be given "
                    "the same numbers each time",
                    first.repeated.empty() ? second.repeated : first.repeated),
        kTurnDrawsOff));
  }
}

}  // namespace

PairDoubts FindPairDoubts(const RunPairs& runs, const CallPair& pair, const PairedValues& paired,
                          Findings& findings) {
  PairDoubts doubts;
  AddLoneWeights(*pair.weights, findings, doubts);
  if (TakeOtherBatches(runs.First(pair), runs.Second(pair)))
    doubts.excuse = doubts.gaps.emplace_back(AddOtherBatches(findings));
  if (doubts.excuse == FindingId::kNone) doubts.excuse = ExcuseFor(runs, pair, findings);
  if (paired.has_lone_results) {
    doubts.gaps.push_back(findings.Add(FindingCode::kUnpairedOutput,
                                       "one graph returns more results than the other"));
  } else if (paired.values.empty() && paired.lone_totals.empty()) {
    doubts.gaps.push_back(findings.Add(FindingCode::kUnpairedOutput,
                                       "the two graphs leave no value that can be compared",
                                       "return what the function computes"));
  }
  for (const std::string& name : paired.lone_totals)
    doubts.gaps.push_back(AddLoneTotal(name, findings));
  AddSharedDraws(runs.First(pair), runs.Second(pair), findings, doubts);
  return doubts;
}

FindingId AddLoneTotal(const std::string& name, Findings& findings) {
  return findings.Add(
      FindingCode::kUnpairedVariable,
      fmt::format("the old run adds to {}, and no variable of the new one agrees with it", name),
      "give the variable one name in both runs");
}

}  // namespace tfreplay
