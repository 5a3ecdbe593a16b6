#include "replay/dataset_ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/op_names.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"
#include "replay/invocation_calls.h"

namespace tfreplay {
namespace {

// The functions of Dataset.from_generator, for one, only pass values on.
bool ComputesSomething(const tf::FunctionDef& function) {
  if (FetchesFromDevice(function.signature().name())) return false;
  return std::ranges::any_of(function.node_def(), [](const tf::NodeDef& node) {
    return !IsPipelineStage(node.op()) && OutsideKindOf(node.op()) != OutsideKind::kPython &&
           !IsOneOf(node.op(), {"Const", "Identity", "IdentityN", "NoOp", "EnsureShape"});
  });
}

}  // namespace

DatasetLedger::Function& DatasetLedger::Of(const DatasetInvocation& invocation) {
  const auto [entry, is_new] = functions_.try_emplace({invocation.process, invocation.function});
  if (is_new) entry->second.label = DatasetFunctionLabel(invocation.name);
  entry->second.writes |= std::ranges::any_of(invocation.values, [](const OutsideValue& value) {
    return OutsideKindOf(value.op) == OutsideKind::kWritten && !FeedsDataset(value.op);
  });
  has_lookups_ |= std::ranges::any_of(invocation.values, [](const OutsideValue& value) {
    return value.op.starts_with("LookupTable");
  });
  return entry->second;
}

void DatasetLedger::NoteUnsampled(const std::string& graph, const Graph& whole) {
  tf::GraphDef part;
  if (graph.find("Dataset") == std::string::npos || !part.ParseFromString(graph)) return;
  ForEachNode(part, [&](const tf::NodeDef& node) {
    if (!IsPipelineStage(node.op())) return;
    for (const tf::FunctionDef* function : Callees(whole, node)) {
      if (ComputesSomething(*function))
        unsampled_.insert(DatasetFunctionLabel(function->signature().name()));
    }
  });
}

void DatasetLedger::Report(Findings& findings, Coverage& coverage) const {
  DatasetSample& sample = coverage.datasets;
  for (const auto& [key, function] : functions_) {
    sample.functions += function.checked_invocations > 0 ? 1 : 0;
    sample.checked_invocations += function.checked_invocations;
    if ((!is_relied_on_ && !function.writes) || function.obstacle.empty() ||
        (function.checked_invocations > 0 && !function.is_in_doubt))
      continue;
    findings.BlameFile(
        findings.Add(FindingCode::kUncheckedDatasetFunction,
                     fmt::format("the dataset function {} could not be checked by itself: {}",
                                 function.label, function.obstacle),
                     "make its pipeline deterministic and seeded, so that a replay can run it "
                     "again; or move the work into a tf.function outside the pipeline"),
        1);
  }
  // A program that was killed, or a part of a recording, may not say how many there were.
  sample.invocations = std::max(invocations_, sample.checked_invocations);
  if (is_relied_on_ && !changed_inputs_.empty()) {
    findings.BlameFile(
        findings.Add(FindingCode::kUncheckedWrite,
                     "recorded elements stood in for a dataset, and what went into " +
                         JoinSome({changed_inputs_.begin(), changed_inputs_.end()}, 4) +
                         " could not be compared: it is a large tensor with another checksum, or "
                         "this setup has renamed the node",
                     "use `tfreplay compare`; or also fetch that tensor, and record again"),
        changed_inputs_.size());
  }
  if (!is_relied_on_ || unsampled_.empty()) return;
  findings.BlameFile(
      findings.Add(FindingCode::kUncheckedDatasetFunction,
                   "recorded elements stood in for a dataset, and the recording holds no "
                   "invocation of " +
                       JoinSome({unsampled_.begin(), unsampled_.end()}, 4),
                   "record the program again with this tfreplay"),
      unsampled_.size());
}

}  // namespace tfreplay
