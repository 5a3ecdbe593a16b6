#include "converted/other_weights.h"

#include "converted/likeness.h"
#include "core/dtype.h"
#include "core/op_names.h"
#include "tensor/numbers.h"

namespace tfreplay {
namespace {

constexpr double kSameWeight = 1e-5;

Tensor Sorted(const Tensor& tensor) {
  std::vector<float> numbers = Cast(tensor, DType::kFloat32).Values<float>();
  std::ranges::replace_if(
      numbers, [](float one) { return std::isnan(one); }, INFINITY);
  std::ranges::sort(numbers);
  return Tensor::FromValues(DType::kFloat32, {std::ssize(numbers)}, numbers);
}

// For each channel, a measure that no factor changes. Channels are `stride` elements apart.
Tensor ChannelMarks(const Tensor& tensor, int64_t channels, int64_t stride) {
  const Numbers numbers(tensor);
  std::vector<double> sums(channels), squares(channels);
  for (int64_t i = 0; i < numbers.size(); ++i) {
    sums[i / stride % channels] += numbers[i];
    squares[i / stride % channels] += numbers[i] * numbers[i];
  }
  for (int64_t i = 0; i < channels; ++i)
    sums[i] = squares[i] > 0 ? std::abs(sums[i]) / std::sqrt(squares[i]) : 0;
  return Tensor::FromValues(DType::kFloat64, {channels}, sums);
}

bool DifferOnlyInScales(const Tensor& ours, const Tensor& theirs) {
  const Shape& shape = ours.shape();
  // The channels of a depthwise filter are its last two axes.
  for (const int64_t channels : {shape.back(), shape.back() * shape[shape.size() - 2]}) {
    const Tensor marks = ChannelMarks(ours, channels, 1);
    for (const int64_t stride : {int64_t{1}, ours.element_count() / channels}) {
      if (channels < ours.element_count() &&
          LargestError(marks, ChannelMarks(theirs, channels, stride)) <= 10 * kSameWeight)
        return true;
    }
  }
  return false;
}

// The variable or the constant that a fixed value is read from.
int SourceOf(ReferenceRun& reference, int place) {
  while (reference.At(place).inputs.size() == 1 &&
         IsOneOf(reference.OpOf(place), {"Identity", "ReadVariableOp"}))
    place = reference.At(place).inputs.front();
  return place;
}

}  // namespace

std::vector<int> WithConstantNodes(const ModelGraph& graph, const std::vector<int>& nodes) {
  std::set<int> all(nodes.begin(), nodes.end());
  for (std::vector<int> waiting = nodes; !waiting.empty();) {
    const ModelNode& node = graph.nodes[waiting.back()];
    waiting.pop_back();
    for (const int input : node.inputs) {
      const ModelValue& value = graph.values[input];
      if (value.is_constant && value.producer != -1 && all.insert(value.producer).second)
        waiting.push_back(value.producer);
    }
  }
  return {all.begin(), all.end()};
}

std::optional<OtherWeights> FindOtherWeights(const ConvertedFile& file,
                                             const std::vector<int>& nodes, ReferenceRun& reference,
                                             const std::vector<int>& places) {
  std::multimap<int64_t, std::pair<int, int>> by_count;  // Each weight, and its reader.
  bool may_fold = false;
  for (const int place : places) {
    may_fold |= IsOneOf(reference.OpOf(place), {"Mul", "RealDiv", "Sub", "FusedBatchNorm"});
    for (const int input : reference.At(place).inputs) {
      const ReferenceValue& value = reference.At(input);
      if (value.is_fixed && IsFloating(value.type.dtype()) && value.type.element_count() > 1)
        by_count.emplace(value.type.element_count(), std::pair(input, place));
    }
  }
  for (const int node : WithConstantNodes(file.graph(), nodes)) {
    for (const int input : file.graph().nodes[node].inputs) {
      const Tensor theirs =
          file.graph().values[input].is_constant ? file.ConstantAt(input) : Tensor();
      if (!HoldsRealValues(theirs) || !IsFloating(theirs.dtype())) continue;
      const auto first = by_count.lower_bound(theirs.element_count()),
                 last = by_count.upper_bound(theirs.element_count());
      const auto may_be_same = [&](const auto& entry) {
        const Tensor ours = reference.Load(entry.second.first);
        const bool is_matrix =
            ours.shape().size() >= 2 && std::ranges::max(ours.shape()) < ours.element_count();
        if (LargestError(Sorted(ours), Sorted(theirs)) <= kSameWeight) return true;
        return is_matrix ? may_fold && DifferOnlyInScales(ours, theirs)
                         : (may_fold && places.size() > 1) || std::next(first) != last;
      };
      if (first != last && std::none_of(first, last, may_be_same))
        return OtherWeights{first->second.second,
                            reference.NameOf(SourceOf(reference, first->second.first)),
                            file.graph().values[input].name};
    }
  }
  return std::nullopt;
}

}  // namespace tfreplay
