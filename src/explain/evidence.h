// Evidence matches up two tapped runs of one call, one on each side, and gives each side's value
// for any step. In a tapped run, the worker reports the outputs of every kernel (kernel_log.h).
#pragma once

#include <set>

#include "explain/region.h"
#include "replay/first_test.h"
#include "tensor/distance.h"

namespace tfreplay {

// kOwn is the setup under test.
enum class Side { kOwn, kBase };

// It caches what it has computed. Not thread-safe.
class Evidence {
 public:
  // How the parts that are cut from it are built. Grappler ignores the shape of a feed, and some of
  // its rewrites need shapes, so kShaped states them with an op.
  enum class Fragments { kPlain, kShaped, kCompiled };

  // The flow follows the branches that the `lead` side took. The two logs may be the same one. All
  // arguments must outlive the evidence.
  Evidence(const CallGraph& call, const KernelLog& own, const KernelLog& base, Side lead,
           Fragments fragments = Fragments::kPlain);

  [[nodiscard]] Side lead() const { return lead_; }
  [[nodiscard]] Fragments fragments() const { return fragments_; }
  [[nodiscard]] bool compiles_fragments() const { return fragments_ == Fragments::kCompiled; }
  [[nodiscard]] Dataflow& flow() { return flow_; }
  [[nodiscard]] const NodeRuns& runs(Side side) const { return side == Side::kOwn ? own_ : base_; }

  // Supplies the values of one of the call's results, which no tapped kernel need have shown.
  void Observe(ValueId id, const Both<Tensor>& values);

  // Returns the kernel run for the step on that side, or null if there is none.
  const KernelRun* RunOf(int step, Side side);
  // Returns an invalid tensor if that side does not show the value.
  Tensor ValueOf(ValueId id, Side side);
  // Returns the base's value, or else that of the setup under test.
  Tensor AnyValueOf(ValueId id);
  bool IsShown(ValueId id, Side side);
  // Whether both sides show the value, and it is not a constant. Constants must stay inside a
  // region, since an optimiser rewrites their readers only as long as they are constants.
  bool IsComparable(ValueId id);
  Distance DistanceAt(ValueId id);
  // Stops using the tapped value, because the kernel with this node's name proved to compute
  // something else. Returns whether that changed anything.
  bool Distrust(ValueId id) { return !observed_.contains(id) && distrusted_.insert(id).second; }
  // Whether a side ran something other than the op as it was written, on the inputs that it names.
  bool WasRewritten(int step);

  // For a value that came out of a stack, a queue or a table, finds an earlier one with the same
  // bits, which is probably what was put in.
  std::optional<ValueId> EarlierTwinOf(ValueId id);

  [[nodiscard]] std::string NameOf(ValueId id) const;
  [[nodiscard]] std::string OpOf(int step) const;

 private:
  const TappedValue* Tapped(ValueId id, Side side);
  void PairRuns(int node);

  Side lead_;
  Fragments fragments_;
  NodeRuns own_;
  NodeRuns base_;
  Dataflow flow_;
  std::map<ValueId, Both<Tensor>> observed_;
  std::map<ValueId, Distance> distances_;
  std::set<ValueId> distrusted_;
  std::unordered_map<uint64_t, std::vector<std::pair<const KernelRun*, int>>> outputs_by_hash_;
  std::map<int, std::map<const KernelRun*, const KernelRun*>> pairs_;  // From the lead's, by node.
};

// Returns a key that sorts values by when they were made. A loop's iterations overlap in time, so
// values inside a loop are sorted by iteration first.
std::vector<int64_t> OrderOf(Evidence& evidence, ValueId id);

// Whether the two sides differ there beyond tolerance.
bool IsGrossAt(Evidence& evidence, ValueId id, const ReplayOptions& options);

// Holds a tensor inside the call to the first test, at its own scale. No referee sees it. The
// values must outlive the result.
Assessment AssessInner(const Both<Tensor>& values, const ReplayOptions& options);

// Returns the region from `value` back to the nearest comparable values.
Region TappedRegionOf(Evidence& evidence, ValueId value);

}  // namespace tfreplay
