// The part of CallReview that judges what a call handed out of its graph: to Python, a queue, a
// dataset, a file or the terminal.
#include <fmt/core.h>

#include "core/digest.h"
#include "core/op_names.h"
#include "replay/call_review.h"

namespace tfreplay {
namespace {

// An eager op's inputs come from the recording. They were checked where they were computed. That
// does not hold for a dataset or a tensor list, which the op takes by its handle.
bool WritesItsFeeds(const RunningCall& call, std::string_view op) {
  return call.kind == CallKind::kExecute && call.maker.op == op && !WritesDataset(op) &&
         !FeedsDataset(op);
}

// A function that is not inlined, and a one-shot iterator, build their stages in steps of their
// own. A stage that a dataset's function builds would come once for each element.
bool IsOwnStage(const RunningCall& call, const OutsideValue& value) {
  const auto is_same_node = [&](const RunningCall::Value& one) {
    return one.value.node == value.node && !one.value.direct;
  };
  return FeedsDataset(value.op) && call.plan.effects().builds_pipeline &&
         std::ranges::count_if(call.values, is_same_node) == 1;
}

// Identifies a handed-out value as OutcomeOf does, so that the referee can find it in a rerun.
NamedValue InputOf(const RunningCall& call, const RunningCall::Value& entry, size_t input) {
  const auto earlier = std::count_if(
      call.values.data(), &entry,
      [&](const RunningCall::Value& other) { return other.value.node == entry.value.node; });
  return {.kind = NamedValue::Kind::kHandedOut,
          .owner = entry.value.node,
          .index = static_cast<int>(input),
          .occurrence = static_cast<int>(earlier)};
}

// The op wrote something that no recorded value shows. Returns kNone if it was checked otherwise.
FindingId FindingForWrite(const RunningCall& call, const SupplyUse::Op& write, Findings& findings) {
  if (WritesItsFeeds(call, write.op) ||
      (WritesCheckpoint(write.op) && !call.plan.effects().saved.has_unseen()))
    return FindingId::kNone;
  const auto is_same_op = [&](const RunningCall::Value& run) { return run.value.op == write.op; };
  if (!WritesDataset(write.op) || std::ranges::none_of(call.values, is_same_op)) {
    return findings.Add(
        FindingCode::kUncheckedWrite,
        fmt::format("runs {} ({}), and the recording does not hold what that wrote", write.node,
                    write.op),
        "record the program again with this tfreplay; if you did, the replay has taken another "
        "branch",
        "any op");
  }
  // A dataset that cannot be repeated is checked with its functions' invocations.
  if (call.plan.Substitutes(Stream::kIterator)) return FindingId::kNone;
  return findings.Add(
      FindingCode::kUncheckedWrite,
      fmt::format("runs {} ({}); the recording does not hold all the elements that it wrote, and "
                  "no checksum shows that they are the same",
                  write.node, write.op),
      "record a program that also iterates over the dataset, to see how far its elements differ",
      "any dataset");
}

}  // namespace

// What a graph hands to Python or to a queue is a result like any other. Without this check, the
// recorded values that come back would hide every difference before them.
void CallReview::ReviewSupplyUse(RunningCall& call, const SupplyUse& use, JudgedCall& judged) {
  if (const auto& guessed = use.guessed ? use.guessed : call.base_guessed) {
    call.doubts.Add(
        Doubt::kMissing,
        findings_.Add(
            FindingCode::kUnmatchedValue,
            fmt::format("depends on {} ({}), which could not be matched with its recorded values",
                        guessed->node, guessed->op),
            "give it a seed, or a name of its own; keep `xla` and the inlining of functions as "
            "recorded",
            "any op"));
  }
  for (const auto& [index, inputs] : use.taken) {
    if (index >= call.values.size()) continue;
    const OutsideValue& value = call.values[index].value;
    if (judged.is_chosen && call.dataset_function == nullptr) {
      const bool is_element = value.kind == OutsideKind::kIterator ||
                              value.kind == OutsideKind::kReduction ||
                              value.kind == OutsideKind::kLoopTurn;
      if (is_element || WritesDataset(value.op)) datasets_.NoteReliance();
      if (value.kind != OutsideKind::kWritten)
        ++result_.substituted[is_element ? OutsideKind::kIterator : value.kind];
    }
    ReviewHandedOut(call, call.values[index], inputs.empty() ? value.inputs : inputs, judged);
  }
  if (use.unmet_input && judged.is_chosen && call.dataset_function == nullptr && call.recorded &&
      call.recorded->response.status.ok())
    datasets_.NoteChangedInput(use.unmet_input->node);
  if (!use.unrecorded_write) return;
  if (const FindingId finding = FindingForWrite(call, *use.unrecorded_write, findings_);
      finding != FindingId::kNone)
    judge_.Blame(judged, finding);
}

void CallReview::ReviewHandedOut(const RunningCall& call, const RunningCall::Value& entry,
                                 const std::vector<Tensor>& actual, JudgedCall& judged) {
  const OutsideValue& value = entry.value;
  if (WritesItsFeeds(call, value.op)) return;
  if (value.kind == OutsideKind::kWritten && WritesCheckpoint(value.op))
    return ReviewCheckpoint(call, entry, actual, judged);
  // What a dataset yields or prints in no fixed order is checked with its functions' invocations.
  const bool is_unordered = value.op == kSavedElement
                                ? call.plan.Substitutes(Stream::kIterator)
                                : value.kind == OutsideKind::kWritten && !value.direct &&
                                      !entry.is_own && datasets_.has_functions() &&
                                      !IsOwnStage(call, value);
  const std::vector<Tensor>& expected = entry.expected_inputs();
  const bool has_digest =
      FeedsDataset(value.op) && !value.draws.empty() && entry.base_inputs.empty();
  const bool digest_matches = has_digest && value.draws == DigestOfLargeInputs(actual);
  if (has_digest && !digest_matches && judged.is_chosen) datasets_.NoteChangedInput(value.node);
  for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
    if (digest_matches && IsLargeDatasetInput(actual[i])) continue;
    if (IsHandle(expected[i].dtype()) || (is_unordered && !AreBitForBit(expected[i], actual[i])))
      continue;
    // What goes into a dataset's op mostly comes straight from a feed or a constant.
    if (value.kind == OutsideKind::kWritten &&
        (IsPipelineStage(value.op) || FeedsDataset(value.op)) &&
        (!expected[i].has_value() || AreBitForBit(expected[i], actual[i])))
      continue;
    const ValueExcuses excuses = ExcusesFor(call, call.plan.OfCall());
    const Compared values{
        NameOfInput(value, i),
        expected[i],
        actual[i],
        value.op == "WriteRawProtoSummary" ? Compared::Role::kSummary : RoleIn(call),
        excuses,
        [&] { return GroundsFor(call, excuses, InputOf(call, entry, i))(); }};
    if (JudgeResult(judged, values) == Agreement::kClose)
      call.plan.NoteInexact(CallPlan::kWholeCall);
  }
}

// Snapshots already check a tensor that is only a copy of a variable. So a copy is judged here only
// if it differs, and nothing puts it in doubt.
void CallReview::ReviewCheckpoint(const RunningCall& call, const RunningCall::Value& entry,
                                  const std::vector<Tensor>& actual, JudgedCall& judged) {
  const OutsideValue& value = entry.value;
  const std::vector<Tensor>& expected = entry.expected_inputs();
  const ValueExcuses excuses = ExcusesFor(call, call.plan.OfCall());
  const bool is_in_doubt =
      excuses.mismatch != FindingId::kNone || excuses.match != FindingId::kNone;
  bool has_other_digest = false;
  for (size_t i = 0; i < std::min(expected.size(), actual.size()); ++i) {
    const bool is_copy = !call.plan.effects().saved.IsUnseen(i);
    // Where the digest matches, the large tensors are opaque on both sides.
    const bool may_differ = expected[i].has_value() != actual[i].has_value();
    has_other_digest |= may_differ && !is_copy;
    if (may_differ && is_copy) omissions_.NoteChangedCheckpoint(call.id);
    if (IsHandle(expected[i].dtype()) || !expected[i].has_value() || !actual[i].has_value() ||
        (is_copy && (is_in_doubt || AreBitForBit(expected[i], actual[i]))))
      continue;
    const Compared values{
        NameOfInput(value, i), expected[i], actual[i], Compared::Role::kOutput, excuses, [&] {
          return GroundsFor(call, excuses, InputOf(call, entry, i))();
        }};
    if (judge_.JudgeValue(judged, values) == Agreement::kClose)
      call.plan.NoteInexact(CallPlan::kWholeCall);
  }
  if (!has_other_digest) return;
  judge_.Blame(
      judged,
      findings_.Add(FindingCode::kUncheckedWrite,
                    fmt::format("runs {} ({}), whose large tensors do not match their recorded "
                                "checksum, and are not values that variables keep",
                                value.node, value.op),
                    "write the checkpoint in a call of its own, or also return those tensors, and "
                    "record again",
                    "any checkpoint"));
}

}  // namespace tfreplay
