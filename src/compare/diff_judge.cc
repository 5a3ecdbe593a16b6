#include "compare/diff_judge.h"

#include <fmt/core.h>

#include "graph/tensor_name.h"
#include "replay/difference.h"
#include "replay/excuses.h"
#include "replay/tolerances.h"
#include "tensor/summary_numbers.h"
#include "tensor/table_entries.h"

namespace tfreplay {
namespace {

using Call = DiffJudge::Call;
using Kind = Influence::Kind;

OutputRole RoleOf(const Call& call, size_t output) {
  return output < call.effects.outputs.size() ? call.effects.outputs[output].role
                                              : OutputRole::kValue;
}

bool UsesVariables(const Call& call) {
  return std::ranges::any_of(call.effects.influences, &Influence::is_variable);
}

bool HasResult(const Call& call) {
  const auto updates = [&](const Effects::Write& write) {
    return call.effects.influences[write.state].is_variable() && write.builds_on_itself();
  };
  if (!call.end || call.failed() || std::ranges::any_of(call.effects.writes, updates)) return true;
  return std::ranges::any_of(call.end->response.outputs,
                             [](const Tensor& output) { return !IsHandle(output.dtype()); });
}

}  // namespace

bool WritesVariables(const Call& call) {
  return std::ranges::any_of(call.effects.writes, [&](const Effects::Write& write) {
    return call.effects.influences[write.state].is_variable();
  });
}

std::vector<ValuePair> PairValues(const std::vector<std::string>& first_names,
                                  const std::vector<Tensor>& first,
                                  const std::vector<std::string>& second_names,
                                  const std::vector<Tensor>& second) {
  std::map<TensorName, size_t> places;
  for (size_t i = 0; i < std::min(second_names.size(), second.size()); ++i)
    places[TensorName::Parse(second_names[i])] = i;
  const bool by_name = std::ranges::any_of(first_names, [&](const std::string& name) {
    return places.contains(TensorName::Parse(name));
  });
  std::vector<ValuePair> pairs;
  for (size_t i = 0; i < first.size(); ++i) {
    const std::string name = NameAt(first_names, i);
    const auto named = places.find(TensorName::Parse(name));
    const size_t place = !by_name ? i : named != places.end() ? named->second : second.size();
    if (place < second.size()) pairs.push_back({name, first[i], second[place], i});
  }
  return pairs;
}

void DiffJudge::Begin(const Call& call) {
  Conclude();
  call_ = call.begin.id;
  description_ = DescribeCall(call.begin.request.kind, *call.signature);
  verdict_ = Verdict::kIdentical;
}

void DiffJudge::Conclude() {
  if (const auto verdict = std::exchange(verdict_, std::nullopt))
    ++result_.calls_by_verdict[*verdict];
  blamed_.clear();
}

void DiffJudge::Blame(CauseId cause) {
  const Verdict verdict = findings_.Of(cause).verdict;
  verdict_ = std::max(verdict_.value_or(verdict), verdict);
  has_failed_ |= verdict >= Verdict::kDiverged;
  if (blamed_.insert(cause).second && findings_.Blame(cause, call_))
    findings_.Describe(cause, description_);
}

CauseId DiffJudge::ExcuseFor(const Call& call, Order order) {
  for (const Influence& influence : call.effects.influences) {
    if (influence.kind != Kind::kUnseeded && influence.kind != Kind::kClock) continue;
    // An eager dataset op is only suspected of having no seed.
    if (call.effects.builds_pipeline) continue;
    return findings_.Cause(
        Verdict::kUnverifiable,
        fmt::format("depends on {} ({}), which gives other values in each run of the program",
                    influence.name, influence.op),
        "set a seed in the program, or use `tfreplay compare` on one of the recordings", "chance");
  }
  if (order == Order::kByChance) {
    return findings_.Cause(Verdict::kUnverifiable,
                           "calls overlapped, so this one may be paired with another thread's",
                           "use `tfreplay compare` on one of the recordings");
  }
  return UsesVariables(call) ? state_excuse_ : CauseId::kNone;
}

void DiffJudge::JudgePair(const Call& first, const Call& second, Order order) {
  Begin(first);
  excuse_ = ExcuseFor(first, order);
  if (excuse_ == CauseId::kNone) excuse_ = ExcuseFor(second, order);
  trains_ = WritesVariables(first);
  if (trains_ && was_inexact_ && !has_failed_ && excuse_ == CauseId::kNone) {
    excuse_ = findings_.Cause(
        Verdict::kDrifted,
        "beyond tolerance, but only after training steps that were inexact within it",
        "let `tfreplay compare` decide, on one of the recordings");
  }
  if (trains_ && state_excuse_ == CauseId::kNone) state_excuse_ = excuse_;
  if (JudgeEndings(first, second)) JudgeOutputs(first, second);
}

// Returns whether both succeeded.
bool DiffJudge::JudgeEndings(const Call& first, const Call& second) {
  if (!first.end || !second.end || first.end->response.known == Known::kNothing ||
      second.end->response.known == Known::kNothing) {
    Blame(findings_.Cause(Verdict::kUnverifiable, "it has no result in one of the files"));
    return false;
  }
  const Response& a = first.end->response;
  const Response& b = second.end->response;
  const bool knows_codes = a.known == Known::kEverything && b.known == Known::kEverything;
  if (knows_codes ? a.status.code == b.status.code : a.status.ok() == b.status.ok()) {
    matched_errors_ += a.status.ok() ? 0 : 1;
    return a.status.ok();
  }
  Blame(findings_.Cause(Verdict::kErrorChanged,
                        fmt::format("in the first file it {}\nin the second it {}",
                                    StatusText(a.status, a.known), StatusText(b.status, b.known)),
                        "", description_));
  return false;
}

void DiffJudge::JudgeOutputs(const Call& first, const Call& second) {
  if (!first.end || !second.end) return;
  const auto comparable = [](const Call& call, const CallEnd& end) {
    const std::vector<Tensor>& outputs = end.response.outputs;
    return ExportsTable(call.begin.request.kind, *call.signature) ? SortedByKey(outputs) : outputs;
  };
  const std::vector<Tensor> a = comparable(first, *first.end);
  const std::vector<Tensor> b = comparable(second, *second.end);
  std::vector<ValuePair> pairs =
      PairValues(first.signature->fetches, a, second.signature->fetches, b);
  if (pairs.size() < std::max(a.size(), b.size()))
    Blame(findings_.Cause(Verdict::kUnverifiable, "some of its outputs are in one file only"));
  for (ValuePair& pair : pairs) {
    const OutputRole role = RoleOf(first, pair.index);
    if (role == OutputRole::kHandle ||
        (IsHandle(pair.first.dtype()) && pair.first.dtype() == pair.second.dtype()))
      continue;
    if (role == OutputRole::kSummary && pair.first.bytes() != pair.second.bytes()) {
      const auto x = NumbersIn(pair.first);
      const auto y = NumbersIn(pair.second);
      if (x && y && x->rest == y->rest) pair = {pair.name, x->values, y->values};
    }
    JudgeValue(pair, Role::kOutput);
  }
}

void DiffJudge::JudgeVariable(const ValuePair& variable) {
  if (excuse_ == CauseId::kNone) excuse_ = state_excuse_;
  trains_ = true;
  JudgeValue(variable, Role::kVariable);
}

void DiffJudge::JudgeValue(const ValuePair& pair, Role role) {
  const Tolerance tolerance = ToleranceFor(options_, pair.name, pair.first.dtype());
  const Comparison comparison = Compare(pair.second, pair.first, tolerance);
  const auto describe = [&] {
    return DescribeDifference(call_, pair.name, pair.first, pair.second, comparison, tolerance);
  };
  if (comparison.agreement == Agreement::kNoValue)
    return Blame(findings_.Cause(Verdict::kUnverifiable, pair.name + " has no recorded value"));
  const bool is_output = role == Role::kOutput;
  ++(is_output ? result_.compared_tensors : result_.compared_variables);
  if (comparison.agreement == Agreement::kIdentical) {
    ++(is_output ? result_.identical_tensors : result_.identical_variables);
  } else if (comparison.agreement == Agreement::kClose) {
    result_.close_tensors += is_output ? 1 : 0;
    verdict_ = std::max(verdict_.value_or(Verdict::kClose), Verdict::kClose);
    was_inexact_ |= trains_;
    if (comparison.share_of_tolerance <= least_closeness_) return;
    least_closeness_ = comparison.share_of_tolerance;
    result_.least_close = describe();
  } else {
    const bool is_excused =
        excuse_ != CauseId::kNone && comparison.agreement == Agreement::kValuesDiffer;
    const CauseId cause =
        is_excused ? excuse_
                   : findings_.Cause(Verdict::kDiverged, "the results differ", "", description_);
    Blame(cause);
    if (!findings_.Shows(cause, pair.name)) findings_.Show(cause, describe());
  }
}

void DiffJudge::JudgeUnpaired(const Call& call, std::string_view file) {
  if (!HasResult(call)) return Pass();
  Begin(call);
  Blame(
      findings_.Cause(Verdict::kUnverifiable, fmt::format("only the {} file has this call", file)));
  Conclude();
}

void DiffJudge::Finish() {
  Conclude();
  if (result_.compared_tensors + result_.compared_variables + matched_errors_ == 0 &&
      findings_.Reported().empty())
    BlameFile(Verdict::kUnverifiable, kNothingToCompare);
  for (const auto& [verdict, count] : result_.calls_by_verdict) result_.total_calls += count;
  findings_.GiveVerdict(result_);
}

}  // namespace tfreplay
