#include "converted/likeness.h"

#include <numeric>

#include "core/dtype.h"
#include "tensor/numbers.h"

namespace tfreplay {
namespace {

Tensor SampleFrom(const Tensor& tensor, const AxisOrder& order) {
  constexpr int64_t kSampleSize = 1024, kPrimeStride = 2'147'483'647;
  const int64_t count = tensor.element_count();
  std::vector<double> sample(std::min(count, kSampleSize));
  for (int64_t i = 0; i < std::ssize(sample); ++i)
    sample[i] = static_cast<double>(
        PartAt(tensor, IndexBefore(tensor.shape(), order, i * kPrimeStride % count)));
  return Tensor::FromValues(DType::kFloat64, {std::ssize(sample)}, sample);
}

Shape WithoutOnes(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

// Converters put channels first, swap the axes of a matrix, and put time before the batch.
std::vector<AxisOrder> OrdersBetween(const Shape& from, const Shape& to) {
  std::vector<AxisOrder> orders = {{}};
  const size_t rank = from.size();
  if (rank < 2) return orders;
  AxisOrder last_two(rank);
  std::iota(last_two.begin(), last_two.end(), 0);
  AxisOrder first_two = last_two;
  std::swap(last_two[rank - 2], last_two[rank - 1]);
  std::swap(first_two[0], first_two[1]);
  for (const AxisOrder& order : {ChannelsFirst(rank), last_two, first_two}) {
    AxisOrder moved = order;
    std::erase_if(moved, [&](int axis) { return from[axis] == 1; });
    if (!std::ranges::is_sorted(moved) && WithoutOnes(Reordered(from, order)) == WithoutOnes(to) &&
        std::ranges::count(orders, order) == 0)
      orders.push_back(order);
  }
  return orders;
}

}  // namespace

bool IsPlain(const Tensor& tensor) {
  constexpr size_t kFewestNumbers = 4;
  if (!IsFloating(tensor.dtype())) return true;
  const std::vector<double> sample = SampleFrom(tensor, {}).Values<double>();
  std::set<double> numbers;
  std::ranges::copy_if(sample, std::inserter(numbers, numbers.end()),
                       [](double one) { return std::isfinite(one); });
  return numbers.size() < kFewestNumbers;
}

Likeness::Likeness(ReferenceRun& reference) : reference_(reference) {
  for (int place = 0; place < std::ssize(reference.values()); ++place) {
    const ReferenceValue& value = reference.At(place);
    if (value.is_numeric() && !value.is_fixed)
      by_count_[value.type.element_count()].push_back(place);
  }
}

const Tensor& Likeness::SampleOf(int place, const AxisOrder& order) {
  const ReferenceValue& value = reference_.At(place);
  const auto [entry, is_new] =
      samples_.try_emplace({value.hash, value.type.shape(), value.type.dtype(), order});
  if (is_new) entry->second = SampleFrom(reference_.Load(place), order);
  return entry->second;
}

std::vector<Counterpart> Likeness::Ranked(const Tensor& tensor) {
  std::vector<Counterpart> ranked;
  if (!HoldsRealValues(tensor)) return ranked;
  const Tensor sample = SampleFrom(tensor, {});
  for (const int place : by_count_[tensor.element_count()]) {
    for (const AxisOrder& order : OrdersBetween(reference_.At(place).type.shape(), tensor.shape()))
      ranked.push_back({place, order, RelativeError(SampleOf(place, order), sample)});
  }
  std::ranges::stable_sort(ranked, {}, &Counterpart::error);
  return ranked;
}

std::vector<Counterpart> Likeness::Twins(const Tensor& tensor, double most) {
  // A sample may miss the large numbers that set a tensor's scale.
  constexpr double kSlackOfSample = 30;
  std::vector<Counterpart> twins;
  std::map<std::tuple<uint64_t, Shape, AxisOrder>, double> errors;
  for (Counterpart& one : Ranked(tensor)) {
    if (one.error > kSlackOfSample * most) break;
    const ReferenceValue& value = reference_.At(one.place);
    const auto [entry, is_new] = errors.try_emplace({value.hash, value.type.shape(), one.order});
    if (is_new)
      entry->second = LargestError(Transposed(reference_.Load(one.place), one.order), tensor);
    if ((one.error = entry->second) <= most) twins.push_back(std::move(one));
  }
  return twins;
}

Tensor Likeness::InConvertedTerms(const Counterpart& counterpart, const Tensor& like) {
  Tensor tensor = Transposed(reference_.Load(counterpart.place), counterpart.order);
  if (!like.has_value()) return tensor;
  if (like.element_count() == tensor.element_count()) tensor = Reshaped(tensor, like.shape());
  try {
    return Cast(tensor, like.dtype());
  } catch (const Error&) {
    return {};
  }
}

Tensor Likeness::InReferenceTerms(const Counterpart& counterpart, const Tensor& tensor) const {
  const Tensor& type = reference_.At(counterpart.place).type;
  const Tensor back = Transposed(Reshaped(tensor, Reordered(type.shape(), counterpart.order)),
                                 Inverse(counterpart.order));
  return InTensorFlowsTerms(back, {}, type);
}

}  // namespace tfreplay
