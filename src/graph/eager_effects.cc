#include "graph/eager_effects.h"

#include <algorithm>
#include <numeric>

#include "core/op_names.h"
#include "graph/op_roles.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

using Kind = Influence::Kind;

// An eager op's seeds may be inputs, whose values are not known here.
bool MayBeUnseeded(const RoleFinder& finder, const tf::NodeDef& op) {
  const tf::OpDef* definition = IsPipelineStage(op.op()) ? finder.DefinitionOf(op) : nullptr;
  return definition != nullptr && PlaceFromEnd(*definition, "seed2") > 0;
}

bool HasOwnCycleLength(const RoleFinder& finder, const tf::NodeDef& op,
                       std::span<const Tensor> feeds) {
  const tf::OpDef* definition = finder.DefinitionOf(op);
  const size_t from_end = definition != nullptr ? PlaceFromEnd(*definition, "cycle_length") : 0;
  if (from_end == 0 || from_end > feeds.size()) return false;
  const std::vector<int64_t> length = feeds[feeds.size() - from_end].Values<int64_t>();
  return !length.empty() && length.front() > 0;
}

}  // namespace

Effects FindEagerEffects(RoleFinder& finder, const tf::NodeDef& op, std::span<const Tensor> feeds,
                         std::span<const Influence* const> inputs) {
  Effects effects;
  Roles roles = finder.Of(op);
  if (roles.counts_cores == &op && HasOwnCycleLength(finder, op, feeds))
    roles.counts_cores = nullptr;
  if (IsOneOf(op.op(), {"LookupTableExport"})) roles.sloppy = nullptr;  // It is compared sorted.
  std::vector<Influence>& influences = effects.influences = effects.Include(roles);
  std::vector<int> written;
  const auto add = [&](const Influence& influence, bool is_written) {
    if (is_written) written.push_back(static_cast<int>(influences.size()));
    influences.push_back(influence);
  };
  if (MayBeUnseeded(finder, op)) add({Kind::kUnseeded, op.name(), op.op()}, false);
  if (effects.uses_files) add({Kind::kFiles, "files", op.op()}, roles.writes_files);
  if (roles.counts_random) add({Kind::kRandomCounter, op.op(), op.op()}, true);
  for (int i = 0; const Influence* input : inputs) {
    if (input != nullptr) add(*input, input->kind != Kind::kVariant && finder.Writes(op, i));
    ++i;
  }

  const bool assigns =
      ReplacesValue(op.op()) || IsOneOf(op.op(), {"LookupTableImport", "MakeIterator"});
  std::vector<int> all(influences.size());
  std::iota(all.begin(), all.end(), 0);
  if (assigns)
    std::erase_if(all, [&](int influence) { return std::ranges::count(written, influence) > 0; });
  effects.shared_influences = std::move(all);
  for (const int state : written)
    effects.writes.push_back({state, {}, assigns, op.op() == "MakeIterator"});
  if (ReplacesValue(op.op()) && written.size() == 1 && feeds.size() == 2)
    effects.writes[0].given_feed = 1;

  if (const OutputRole role = RoleOfOutput(op.op()); role != OutputRole::kValue) {
    effects.outputs.push_back({effects.shared_influences, role});
    effects.yields_handles = role == OutputRole::kHandle;
  }
  return effects;
}

}  // namespace tfreplay
