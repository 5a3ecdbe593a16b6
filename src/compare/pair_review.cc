#include "compare/pair_review.h"

#include <fmt/core.h>

#include "compare/handed_out.h"
#include "core/op_names.h"
#include "graph/tensor_name.h"
#include "replay/excuses.h"
#include "replay/outcome.h"
#include "tensor/summary_numbers.h"
#include "tensor/table_entries.h"

namespace tfreplay {
namespace {

using Call = CallReader::Call;

OutputRole RoleOf(const Call& call, size_t output) {
  return output < call.effects.outputs.size() ? call.effects.outputs[output].role
                                              : OutputRole::kValue;
}

bool UsesVariables(const Call& call) {
  return std::ranges::any_of(call.effects.influences, &Influence::is_variable);
}

bool TakesVariant(const Call& call) {
  return std::ranges::count(call.effects.influences, Influence::Kind::kVariant, &Influence::kind) >
         0;
}

bool HasResult(const Call& call) {
  const auto updates = [&](const Effects::Write& write) {
    return call.effects.influences[write.state].is_variable() && write.builds_on_itself();
  };
  if (!call.end || call.failed() || std::ranges::any_of(call.effects.writes, updates)) return true;
  return call.begin.request.kept_outputs == 0 &&
         std::ranges::any_of(call.end->response.outputs,
                             [](const Tensor& output) { return !IsHandle(output.dtype()); });
}

}  // namespace

bool WritesVariables(const Call& call) {
  return std::ranges::any_of(call.effects.writes, [&](const Effects::Write& write) {
    return call.effects.influences[write.state].is_variable();
  });
}

FindingId AddOtherBatches(Findings& findings) {
  return findings.Add(FindingCode::kUnpairedCall,
                      "one run takes more batches in each call than the other",
                      "give both runs the same steps_per_execution");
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

void PairReview::Open(const Call& call) {
  Conclude();
  open_ = {.id = call.begin.id, .kind = call.begin.request.kind, .signature = call.signature};
  open_.effects = &call.effects;
  open_.updated_variables = UpdatedVariables(call.effects);
}

void PairReview::Conclude() {
  open_.is_snapshot ? judge_.ConcludeSnapshot(open_, nullptr) : judge_.Conclude(open_);
}

void PairReview::Blame(FindingCode code, const std::string& message, const std::string& key) {
  judge_.Blame(open_, findings_.Add(code, message, "", key));
}

FindingId PairReview::ExcuseFor(const Call& call, Match match) {
  for (const Influence& influence : call.effects.influences) {
    if (influence.kind != Influence::Kind::kUnseeded && influence.kind != Influence::Kind::kClock)
      continue;
    // An eager dataset op is only suspected of having no seed.
    if (call.effects.builds_pipeline) continue;
    return findings_.Add(
        influence.kind == Influence::Kind::kClock ? FindingCode::kClock : FindingCode::kUnseededOp,
        fmt::format("depends on {} ({}), which gives other values in each run of the program",
                    influence.name, influence.op),
        "set a seed in the program, or use `tfreplay compare` on one of the recordings", "chance");
  }
  if (match == Match::kOtherBatches) return AddOtherBatches(findings_);
  if (match == Match::kByChance) {
    return findings_.Add(FindingCode::kRace,
                         "calls overlapped, so this one may be paired with another thread's",
                         "use `tfreplay compare` on one of the recordings");
  }
  return UsesVariables(call) ? state_excuse_ : FindingId::kNone;
}

void PairReview::ReviewPair(const Call& first, const Call& second, Match match,
                            const std::optional<Outputs>& outputs) {
  Open(first);
  excuse_ = ExcuseFor(first, match);
  if (excuse_ == FindingId::kNone) excuse_ = ExcuseFor(second, match);
  trains_ = WritesVariables(first);
  // A result may come out of a variant that the call before has made.
  half_ = Coarser(first.effects.arithmetic.half, TakesVariant(first) ? half_ : DType::kInvalid);
  if (trains_) state_half_ = Coarser(state_half_, half_);
  if (trains_ && was_inexact_ && !has_failed() && excuse_ == FindingId::kNone)
    excuse_ = judge_.Drift();
  if (trains_ && state_excuse_ == FindingId::kNone) state_excuse_ = excuse_;
  if (ReviewEndings(first, second)) ReviewOutputs(first, second, outputs);
}

bool PairReview::ReviewEndings(const Call& first, const Call& second) {
  if (!first.end || !second.end || first.end->response.known == Known::kNothing ||
      second.end->response.known == Known::kNothing) {
    Blame(FindingCode::kMissingResult, "it has no result in one of the files");
    return false;
  }
  const Response& a = first.end->response;
  const Response& b = second.end->response;
  if (EndAlike(a, b)) {
    judge_.CountRun(a.status);
    return a.status.ok();
  }
  Blame(FindingCode::kErrorChanged,
        fmt::format("in the first file it {}\nin the second it {}", StatusText(a.status, a.known),
                    StatusText(b.status, b.known)),
        open_.finding_key());
  return false;
}

void PairReview::ReviewOutputs(const Call& first, const Call& second,
                               const std::optional<Outputs>& outputs) {
  const auto comparable = [](const Call& call) {
    const std::vector<Tensor>& all = call.end->response.outputs;
    return call.effects.exports_table || ExportsTable(call.begin.request.kind, *call.signature)
               ? SortedByKey(all)
               : all;
  };
  const std::vector<Tensor> a = comparable(first);
  const std::vector<Tensor> b = comparable(second);
  std::vector<ValuePair> pairs;
  if (!outputs) pairs = PairValues(first.signature->fetches, a, second.signature->fetches, b);
  for (const auto& [i, j] : outputs ? outputs->pairs : IndexPairs())
    pairs.push_back({NameAt(first.signature->fetches, i), a[i], b[j], i});
  if (outputs ? outputs->has_lone : pairs.size() < std::max(a.size(), b.size()))
    Blame(FindingCode::kUnpairedOutput, "some of its outputs are in one file only");
  for (const ValuePair& pair : pairs) {
    const OutputRole role = RoleOf(first, pair.index);
    if (role == OutputRole::kHandle || role == OutputRole::kWorkspace ||
        first.begin.request.Keeps(pair.index) ||
        (IsHandle(pair.first.dtype()) && pair.first.dtype() == pair.second.dtype()))
      continue;
    const bool is_clear =
        !TakesVariant(first) && std::ranges::binary_search(first.effects.outputs_clear_of_half,
                                                           static_cast<int>(pair.index));
    ReviewValue(pair,
                role == OutputRole::kSummary ? Compared::Role::kSummary : Compared::Role::kOutput,
                is_clear ? DType::kInvalid : half_);
  }
}

void PairReview::ReviewHandedOut(std::vector<OutsideValue> first,
                                 std::vector<OutsideValue> second) {
  if (!AlignRuns(first, second)) {
    return Blame(FindingCode::kUnpairedOutput,
                 "some of what it printed, wrote or passed to Python is in one file only");
  }
  for (size_t run = 0; run < first.size(); ++run) {
    const OutsideValue& a = first[run];
    const OutsideValue& b = second[run];
    if (WritesDataset(a.op) && (a.draws != b.draws || (a.draws.empty() && a.op != kSaveDataset))) {
      Blame(FindingCode::kUncheckedWrite,
            "wrote a dataset that the files do not hold whole, and its checksums do not match");
    }
    if (WritesCheckpoint(a.op) && a.draws != b.draws) {
      Blame(FindingCode::kUncheckedWrite,
            "wrote a checkpoint that the files do not hold whole, and its checksums do not match");
    }
    for (size_t i = 0; i < a.inputs.size(); ++i) {
      if (!IsHandedOutResult(a, i)) continue;
      ValuePair pair{NameOfInput(a, i), a.inputs[i], b.inputs[i]};
      if (const auto buckets = BucketsLike(pair.second, pair.first)) {
        pair.second = *buckets;
        pair.first = BucketsLike(pair.first, pair.first).value_or(pair.first);
      }
      ReviewValue(
          pair, a.op == "WriteRawProtoSummary" ? Compared::Role::kSummary : Compared::Role::kOutput,
          half_);
    }
  }
}

void PairReview::ReviewVariable(const ValuePair& variable) {
  // The excuse of a call that wrote no variable is none for a snapshot that follows it.
  if (excuse_ == FindingId::kNone || !trains_) excuse_ = state_excuse_;
  trains_ = true;
  ReviewValue(variable, Compared::Role::kVariable, state_half_);
}

void PairReview::ReviewValue(const ValuePair& pair, Compared::Role role, DType half) {
  const auto find_grounds = [&] {
    return Grounds{pair.start, has_changed_graph_ ? DType::kInvalid : half};
  };
  const auto agreement = judge_.JudgeValue(
      open_, {pair.name, pair.first, pair.second, role, {.mismatch = excuse_}, find_grounds});
  was_inexact_ |= trains_ && agreement == Agreement::kClose;
}

void PairReview::ReviewUnpaired(const Call& call, const std::vector<OutsideValue>& handed_out,
                                std::string_view file) {
  if (!HasResult(call) && handed_out.empty()) return Pass();
  Open(call);
  Blame(FindingCode::kUnpairedCall, fmt::format("only the {} file has this call", file));
}

void PairReview::EndCalls() {
  Conclude();
  for (const auto& [verdict, count] : result_.calls_by_verdict) result_.total_calls += count;
}

}  // namespace tfreplay
