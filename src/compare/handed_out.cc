#include "compare/handed_out.h"

#include <algorithm>
#include <tuple>

#include "core/op_names.h"

namespace tfreplay {
namespace {

bool RunsDatasets(const Effects& effects) {
  return effects.builds_pipeline ||
         std::ranges::count(effects.influences, Influence::Kind::kIterator, &Influence::kind) > 0;
}

// Snapshots answer for the others. The digest is kept only if it stands for an unseen tensor.
void KeepUnseenTensors(const SavedTensors& saved, OutsideValue& checkpoint) {
  bool needs_digest = false;
  for (size_t i = 0; Tensor & tensor : checkpoint.inputs) {
    const bool is_unseen = saved.IsUnseen(i++);
    needs_digest |= is_unseen && !tensor.has_value();
    if (!is_unseen) tensor = {};
  }
  if (!needs_digest) checkpoint.draws.clear();
}

}  // namespace

// A dataset's thread calls Python at no fixed time, so those runs belong to no call.
void HandedOut::Add(const ValueTaken& taken) {
  const OutsideValue& value = taken.value;
  const bool is_own = taken.call != CallId::kNone;
  // A graph's bytes and an event's time differ from run to run.
  const bool is_written = value.kind == OutsideKind::kWritten && !FeedsDataset(value.op) &&
                          !IsOneOf(value.op, {"WriteGraphSummary", "ImportEvent"});
  if (is_written ? is_own || value.direct
                 : is_own && (value.kind == OutsideKind::kPython ||
                              value.kind == OutsideKind::kCollective))
    waiting_[{taken.process, taken.call}].emplace_back(value).outputs.clear();
}

std::vector<OutsideValue> HandedOut::TakeFor(const CallReader::Call& call) {
  std::vector<OutsideValue> values;
  for (const CallId id : {call.begin.id, CallId::kNone}) {
    if (auto entry = waiting_.extract({call.begin.process, id}))
      std::ranges::move(entry.mapped(), std::back_inserter(values));
  }
  std::erase_if(values, [&](const OutsideValue& value) {
    if (WritesCheckpoint(value.op)) return !call.effects.saved.has_unseen();
    // An eager op's inputs are feeds. They were compared where they were computed.
    if (call.op && call.maker.op == value.op) return !WritesDataset(value.op);
    return value.kind == OutsideKind::kPython && RunsDatasets(call.effects) &&
           (!value.direct || value.inputs.empty());
  });
  for (OutsideValue& value : values) {
    if (WritesCheckpoint(value.op)) KeepUnseenTensors(call.effects.saved, value);
  }
  return values;
}

bool AlignRuns(std::vector<OutsideValue>& first, std::vector<OutsideValue>& second) {
  const auto nodes_of = [](const std::vector<OutsideValue>& values) {
    std::map<std::string_view, size_t> runs;
    for (const OutsideValue& value : values) ++runs[value.node];
    return runs;
  };
  // Another setup may name its nodes differently. Only the order of the runs is then left.
  const bool by_node = nodes_of(first) == nodes_of(second);
  const auto place = [&](const OutsideValue& value) {
    return std::tuple(std::string_view(value.op), by_node ? std::string_view(value.node) : "",
                      by_node ? value.iteration : 0);
  };
  for (auto* values : {&first, &second}) std::ranges::stable_sort(*values, {}, place);
  return std::ranges::equal(first, second, [](const OutsideValue& a, const OutsideValue& b) {
    return a.op == b.op && a.inputs.size() == b.inputs.size();
  });
}

bool IsHandedOutResult(const OutsideValue& value, size_t input) {
  if (WritesCheckpoint(value.op) && !value.inputs[input].has_value()) return false;
  return !IsHandle(value.inputs[input].dtype()) && !WritesDataset(value.op) &&
         (value.op != "WriteFile" || input > 0);
}

}  // namespace tfreplay
