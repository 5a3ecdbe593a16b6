#include "explain/evidence.h"

#include <fmt/core.h>

#include "core/op_names.h"
#include "graph/float64_rules.h"
#include "tensor/elements.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using Runs = std::vector<const KernelRun*>;

Side Other(Side side) { return side == Side::kOwn ? Side::kBase : Side::kOwn; }

std::set<uint64_t> FramesOf(const Runs& runs) {
  std::set<uint64_t> frames;
  for (const KernelRun* run : runs) frames.insert(run->frame);
  return frames;
}

// A loop's iterations overlap, so times cannot order them. Frame ids can, if both sides have the
// same ones.
void SortByPass(Runs& runs, bool by_frame_ids) {
  std::map<uint64_t, uint64_t> ranks;
  for (const KernelRun* run : runs)
    ranks.try_emplace(run->frame, by_frame_ids ? run->frame : ranks.size());
  std::map<std::pair<uint64_t, int64_t>, int> repeats;
  std::map<const KernelRun*, std::tuple<uint64_t, int, int64_t>> keys;
  for (const KernelRun* run : runs)
    keys[run] = {ranks[run->frame], repeats[{run->frame, run->iteration}]++, run->iteration};
  std::ranges::sort(runs, {}, [&](const KernelRun* run) { return keys[run]; });
}

// Whether the op's output is a TensorArray's flow value, which is always zero and only orders ops.
bool IsFlow(std::string_view op) {
  return op.starts_with("TensorArray") &&
         !StartsWithOneOf(
             op, {"TensorArrayRead", "TensorArrayGather", "TensorArrayConcat", "TensorArraySize"});
}

}  // namespace

Evidence::Evidence(const CallGraph& call, const KernelLog& own, const KernelLog& base, Side lead)
    : lead_(lead), own_(call.flat(), own), base_(call.flat(), base), flow_(call, runs(lead)) {}

void Evidence::Observe(ValueId id, const Both<Tensor>& values) {
  observed_[id] = values;
  distances_.erase(id);
}

void Evidence::PairRuns(int node) {
  auto& pairs = pairs_[node];
  Runs lead = runs(lead_).Of(node);
  Runs other = runs(Other(lead_)).Of(node);
  if (lead.size() != other.size() && (own_.IsShared(node) || base_.IsShared(node))) return;
  const bool have_same_frames = FramesOf(lead) == FramesOf(other);
  SortByPass(lead, have_same_frames);
  SortByPass(other, have_same_frames);
  for (size_t i = 0; i < std::min(lead.size(), other.size()); ++i) pairs[lead[i]] = other[i];
}

const KernelRun* Evidence::RunOf(int index, Side side) {
  const Step& step = flow_.At(index);
  if (side == lead_ || step.run == nullptr) return step.run;
  if (!pairs_.contains(step.node)) PairRuns(step.node);
  return pairs_[step.node][step.run];
}

const TappedValue* Evidence::Tapped(ValueId id, Side side) {
  const KernelRun* run = RunOf(id.step, side);
  if (run == nullptr || IsFlow(OpOf(id.step)) || IsWorkspaceOutput(OpOf(id.step), id.slot) ||
      distrusted_.contains(id))
    return nullptr;
  return IsFoldedSum(*run) && !flow_.call().facts(flow_.At(id.step).node).is_constant
             ? nullptr
             : run->OutputAt(id.slot);
}

bool Evidence::WasRewritten(int step) {
  const int node = flow_.At(step).node;
  return node != FlatGraph::kNone &&
         std::ranges::any_of(std::array{Side::kOwn, Side::kBase}, [&](Side side) {
           const KernelRun* run = RunOf(step, side);
           return run == nullptr || runs(side).IsShared(node) ||
                  !AreAlike(*run->kernel, *flow_.call().node(node).definition);
         });
}

bool Evidence::IsShown(ValueId id, Side side) {
  return observed_.contains(id) || Tapped(id, side) != nullptr;
}

Tensor Evidence::ValueOf(ValueId id, Side side) {
  if (const auto found = observed_.find(id); found != observed_.end())
    return side == Side::kOwn ? found->second.own : found->second.base;
  const Step& step = flow_.At(id.step);
  if (step.kind != Step::Kind::kOp) return step.given;
  const tf::NodeDef& node = *flow_.call().node(step.node).definition;
  // An optimiser may give a constant's name to another value.
  if (const tf::AttrValue* value = node.op() == "Const" ? FindAttr(node, "value") : nullptr) {
    tf::TensorProto proto = value->tensor();
    return IsHandle(static_cast<DType>(proto.dtype())) ? Tensor() : TakeConstant(proto);
  }
  const TappedValue* tapped = Tapped(id, side);
  if (tapped == nullptr) return {};
  // Under `precision=float64`, taps show wider values than the graph has.
  const Tensor value = runs(side).log().Load(*tapped);
  const std::vector<Port>& ports = flow_.call().facts(step.node).outputs;
  const DType own_type = id.slot < std::ssize(ports) ? ports[id.slot].dtype : value.dtype();
  return Widened(own_type) == Widened(value.dtype()) ? Cast(value, own_type) : value;
}

Tensor Evidence::AnyValueOf(ValueId id) {
  Tensor value = ValueOf(id, Side::kBase);
  return value.has_value() ? value : ValueOf(id, Side::kOwn);
}

bool Evidence::IsComparable(ValueId id) {
  const Step& step = flow_.At(id.step);
  return step.kind == Step::Kind::kOp && !flow_.call().facts(step.node).is_constant &&
         IsShown(id, Side::kOwn) && IsShown(id, Side::kBase);
}

Distance Evidence::DistanceAt(ValueId id) {
  const auto [entry, is_new] = distances_.try_emplace(id);
  if (!is_new || flow_.At(id.step).kind != Step::Kind::kOp) return entry->second;
  const TappedValue* own = Tapped(id, Side::kOwn);
  const TappedValue* base = Tapped(id, Side::kBase);
  if (observed_.contains(id) || own == nullptr || base == nullptr ||
      own->summary.hash != base->summary.hash || TypeText(own->tensor) != TypeText(base->tensor))
    entry->second = DistanceBetween(ValueOf(id, Side::kOwn), ValueOf(id, Side::kBase));
  return entry->second;
}

std::optional<ValueId> Evidence::EarlierTwinOf(ValueId id) {
  const TappedValue* wanted = Tapped(id, lead_);
  if (wanted == nullptr || OutsideKindOf(OpOf(id.step)) == OutsideKind::kPython)
    return std::nullopt;
  if (outputs_by_hash_.empty()) {
    for (const KernelRun& run : runs(lead_).log().runs) {
      for (int slot = 0; slot < std::ssize(run.outputs); ++slot)
        outputs_by_hash_[run.outputs[slot].summary.hash].emplace_back(&run, slot);
    }
  }
  for (const auto& [run, slot] : outputs_by_hash_[wanted->summary.hash]) {
    if (run->time >= flow_.At(id.step).newest) break;
    for (const int node : runs(lead_).NodesOf(*run)) {
      if (flow_.call().node(node).kind != FlatGraph::Kind::kOp) continue;
      const ValueId twin{flow_.StepOf(node, run), slot};
      if (IsComparable(twin) && DistanceAt(twin).absolute == DistanceAt(id).absolute) return twin;
    }
  }
  return std::nullopt;
}

std::string Evidence::NameOf(ValueId id) const {
  const Step& step = flow_.At(id.step);
  if (step.kind != Step::Kind::kOp) return step.name;
  const std::string& name = flow_.call().node(step.node).definition->name();
  return id.slot > 0 ? fmt::format("{}:{}", name, id.slot) : name;
}

std::string Evidence::OpOf(int index) const {
  const Step& step = flow_.At(index);
  if (step.kind == Step::Kind::kOp) return flow_.call().node(step.node).definition->op();
  return step.kind == Step::Kind::kFeed ? "Placeholder" : "Variable";
}

std::tuple<int64_t, int64_t, int64_t> OrderOf(Evidence& evidence, ValueId id) {
  const Step& step = evidence.flow().At(id.step);
  if (step.run == nullptr || step.run->frame == 0) return {step.newest, 0, 0};
  return {evidence.flow().StartOf(step.run->frame), step.run->iteration, step.newest};
}

Assessment AssessInner(const Both<Tensor>& values, const ReplayOptions& options) {
  return {options, "", values.base, values.own, [] { return Grounds{.may_cancel = false}; }};
}

Region TappedRegionOf(Evidence& evidence, ValueId value) {
  return RegionOf(evidence.flow(), value, [&](ValueId id) { return evidence.IsComparable(id); });
}

}  // namespace tfreplay
