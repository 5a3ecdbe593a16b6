#include "converted/quantized_weights.h"

#include "calls/call_reader.h"
#include "converted/rounding_fit.h"
#include "core/dtype.h"
#include "proto/graph.pb.h"
#include "tensor/tensor_proto.h"

namespace tfreplay {
namespace {

using NamedWeights = std::vector<std::pair<std::string, Tensor>>;

// A frozen graph holds its weights as nodes, and a function is fed the tensors that it captured.
void AddConstants(Recording& source, CallId id, NamedWeights& weights) {
  CallReader reader(source, TensorValues::kRead);
  std::optional<CallReader::Call> call = reader.Next();
  while (call && call->begin.id != id) call = reader.Next();
  if (!call) return;
  for (const Tensor& feed : call->begin.request.feeds)
    weights.emplace_back("captured tensor", feed);
  for (const FlatGraph::Node& node : call->Flat(reader.ops(), CompiledCalls::kSpelledOut).nodes) {
    if (node.kind != FlatGraph::Kind::kOp || node.definition->op() != "Const") continue;
    const auto value = node.definition->attr().find("value");
    if (value == node.definition->attr().end()) continue;
    tf::TensorProto proto = value->second.tensor();
    if (!proto.tensor_content().empty()) weights.emplace_back(node.path, TakeConstant(proto));
  }
}

NamedWeights WeightsUsedBy(const Conversion& conversion, const CallKey& call) {
  NamedWeights weights;
  const std::vector<Influence>& used = conversion.calls().forms[call.form].effects.influences;
  if (std::ranges::any_of(used, &Influence::is_variable)) {
    const CallInState state = StateBefore(*conversion.open()(), call.id, conversion.compare());
    for (const Variable& variable : state.variables) {
      if (variable.value.has_value()) weights.emplace_back(variable.label(), variable.value);
    }
    if (weights.empty()) throw Error("the replay did not get as far as reading them");
  }
  AddConstants(*conversion.open()(), call.id, weights);
  std::erase_if(weights, [](const auto& one) {
    return !one.second.has_value() || TraitsOf(one.second.dtype()).kind != DTypeClass::kFloat ||
           one.second.shape().size() < 2;
  });
  return weights;
}

}  // namespace

std::optional<NearWeights> FindNearWeights(const Conversion& conversion, const CallKey& call) {
  // Unrelated numbers leave nearly all of their spread. A few strays may have been clipped.
  constexpr double kMostOfSpread = 0.35, kMostStrays = 0.02;
  constexpr int64_t kFewestWeights = 64;
  const NamedWeights weights = WeightsUsedBy(conversion, call);
  const std::vector<ModelValue>& values = conversion.graph().values;
  for (int value = 0; value < std::ssize(values); ++value) {
    const Tensor theirs =
        values[value].is_constant ? conversion.file().ConstantAt(value) : Tensor();
    if ((theirs.dtype() != DType::kInt8 && theirs.dtype() != DType::kUint8) ||
        theirs.element_count() < kFewestWeights)
      continue;
    RoundingFit best;
    std::string label;
    for (const auto& [name, ours] : weights) {
      if (ours.element_count() != theirs.element_count()) continue;
      if (const RoundingFit fit = FitRounding(ours, theirs); fit.residual < best.residual)
        std::tie(best, label) = std::pair(fit, name);
    }
    if (best.stray_share > kMostStrays && best.residual < kMostOfSpread * best.spread)
      return NearWeights{label, values[value].name};
  }
  return std::nullopt;
}

}  // namespace tfreplay
