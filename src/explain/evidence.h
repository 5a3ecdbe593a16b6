// What two tapped runs of one call show of each value.
#pragma once

#include <set>

#include "explain/region.h"
#include "tensor/distance.h"

namespace tfreplay {

enum class Side { kOwn, kBase };

class Evidence {
 public:
  // The flow follows the `lead` side. The two logs may be one. All arguments must outlive it.
  Evidence(const CallGraph& call, const KernelLog& own, const KernelLog& base, Side lead);

  [[nodiscard]] Dataflow& flow() { return flow_; }
  [[nodiscard]] const NodeRuns& runs(Side side) const { return side == Side::kOwn ? own_ : base_; }

  // For a result of the call, which no kernel of that name need have shown.
  void Observe(ValueId id, const Both<Tensor>& values);

  // Null if that side has none for the step.
  const KernelRun* RunOf(int step, Side side);
  // Invalid if that side does not show it.
  Tensor ValueOf(ValueId id, Side side);
  // The base's, or else the other's.
  Tensor AnyValueOf(ValueId id);
  bool IsShown(ValueId id, Side side);
  // Whether both sides show it, and it is worth comparing. A constant is not: an optimiser may
  // only rewrite its readers if it stays one.
  bool IsComparable(ValueId id);
  Distance DistanceAt(ValueId id);
  // A kernel that has a node's name proved to hold something else. Returns whether that is news.
  bool Distrust(ValueId id) { return !observed_.contains(id) && distrusted_.insert(id).second; }
  // Whether a side ran something other than the op as it was written, on the inputs that it names.
  bool WasRewritten(int step);

  // An earlier value with the same bits, for one that came out of a stack, a queue or a table.
  std::optional<ValueId> EarlierTwinOf(ValueId id);

  [[nodiscard]] std::string NameOf(ValueId id) const;
  [[nodiscard]] std::string OpOf(int step) const;

 private:
  const TappedValue* Tapped(ValueId id, Side side);
  void PairRuns(int node);

  Side lead_;
  NodeRuns own_;
  NodeRuns base_;
  Dataflow flow_;
  std::map<ValueId, Both<Tensor>> observed_;
  std::map<ValueId, Distance> distances_;
  std::set<ValueId> distrusted_;
  std::unordered_map<uint64_t, std::vector<std::pair<const KernelRun*, int>>> outputs_by_hash_;
  std::map<int, std::map<const KernelRun*, const KernelRun*>> pairs_;  // From the lead's, by node.
};

// A key that sorts values by when they were made. A loop's passes overlap, so one node's go by
// pass.
std::tuple<int64_t, int64_t, int64_t> OrderOf(Evidence& evidence, ValueId id);

// Up to the nearest values that were tapped.
Region TappedRegionOf(Evidence& evidence, ValueId value);

}  // namespace tfreplay
