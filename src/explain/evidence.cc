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

// A loop's iterations overlap, so times cannot order them. The iterations around each frame can. If
// those are not known, frame ids can, as long as both sides have the same ones.
void SortByPass(Runs& runs, const LoopFrames& frames, bool by_frame_ids) {
  std::map<uint64_t, std::pair<std::vector<int64_t>, uint64_t>> places;
  for (const KernelRun* run : runs) {
    if (!places.contains(run->frame))
      places.try_emplace(run->frame, frames.OuterIterations(run->frame),
                         by_frame_ids ? run->frame : places.size());
  }
  std::map<std::pair<uint64_t, int64_t>, int> repeats;
  std::vector<std::pair<const KernelRun*, int>> counted;
  for (const KernelRun* run : runs)
    counted.emplace_back(run, repeats[{run->frame, run->iteration}]++);
  std::ranges::sort(counted, {}, [&](const auto& one) {
    return std::tie(places[one.first->frame], one.second, one.first->iteration);
  });
  std::ranges::transform(counted, runs.begin(), [](const auto& one) { return one.first; });
}

// Whether the op's output is a TensorArray's flow value, which is always zero and only orders ops.
bool IsFlow(std::string_view op) {
  return op.starts_with("TensorArray") &&
         !StartsWithOneOf(
             op, {"TensorArrayRead", "TensorArrayGather", "TensorArrayConcat", "TensorArraySize"});
}

}  // namespace

Evidence::Evidence(const CallGraph& call, const KernelLog& own, const KernelLog& base, Side lead,
                   Fragments fragments)
    : lead_(lead),
      fragments_(fragments),
      own_(call.flat(), own),
      base_(call.flat(), base),
      flow_(call, runs(lead)) {}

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
  const LoopFrames& lead_frames = runs(lead_).log().frames;
  const LoopFrames& other_frames = runs(Other(lead_)).log().frames;
  SortByPass(lead, lead_frames, have_same_frames);
  SortByPass(other, other_frames, have_same_frames);
  // An inner loop may be longer on one side, which must not shift the pairs of its later runs.
  const auto knows_nesting = [](const Runs& all, const LoopFrames& frames) {
    return !all.empty() && !frames.OuterIterations(all.front()->frame).empty();
  };
  const bool is_nested = knows_nesting(lead, lead_frames) && knows_nesting(other, other_frames);
  for (size_t i = 0, j = 0; i < lead.size() && j < other.size();) {
    const auto order = is_nested ? lead_frames.OuterIterations(lead[i]->frame) <=>
                                       other_frames.OuterIterations(other[j]->frame)
                                 : std::strong_ordering::equal;
    if (std::is_eq(order)) pairs[lead[i]] = other[j];
    i += std::is_lteq(order) ? 1 : 0;
    j += std::is_gteq(order) ? 1 : 0;
  }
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
  return IsFoldedSum(*run) && !flow_.FactsOf(id.step).is_constant ? nullptr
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
  if (observed_.contains(id) || own == nullptr || base == nullptr || own->hash != base->hash ||
      own->type->dtype() != base->type->dtype() || own->type->shape() != base->type->shape())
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
        outputs_by_hash_[run.outputs[slot].hash].emplace_back(&run, slot);
    }
  }
  for (const auto& [run, slot] : outputs_by_hash_[wanted->hash]) {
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

std::vector<int64_t> OrderOf(Evidence& evidence, ValueId id) {
  const Step& step = evidence.flow().At(id.step);
  const LoopFrames& frames = evidence.runs(evidence.lead()).log().frames;
  std::vector<int64_t> key = {step.newest};
  std::optional<LoopFrames::Pass> pass;
  if (step.run != nullptr) pass = {step.run->frame, step.run->iteration};
  for (; pass && pass->frame != 0; pass = frames.Around(pass->frame))
    key.insert(key.begin(), {evidence.flow().StartOf(pass->frame), pass->iteration});
  return key;
}

bool IsGrossAt(Evidence& evidence, ValueId id, const ReplayOptions& options) {
  if (evidence.DistanceAt(id).is_identical) return false;
  const Both<Tensor> values{evidence.ValueOf(id, Side::kOwn), evidence.ValueOf(id, Side::kBase)};
  return AssessInner(values, options).agreement() > Agreement::kClose;
}

Assessment AssessInner(const Both<Tensor>& values, const ReplayOptions& options) {
  return {options, "", values.base, values.own, [] { return Grounds{.may_cancel = false}; }};
}

Region TappedRegionOf(Evidence& evidence, ValueId value) {
  return RegionOf(evidence.flow(), value, [&](ValueId id) { return evidence.IsComparable(id); });
}

}  // namespace tfreplay
