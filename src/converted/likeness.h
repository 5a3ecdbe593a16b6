// Holds a converted model's tensor against TensorFlow's values, in the layouts that converters use.
#pragma once

#include "converted/reference_run.h"
#include "converted/tensor_error.h"
#include "tensor/layout.h"

namespace tfreplay {

// One of TensorFlow's values, as a converted model would hold it.
struct Counterpart {
  int place = 0;    // In the reference run.
  AxisOrder order;  // From TensorFlow's layout.
  double error = 0;
};

// It keeps a sample of each value that it has loaded. Not thread-safe.
class Likeness {
 public:
  explicit Likeness(ReferenceRun& reference);

  // Every value with as many elements, in every layout that fits, with the error of a sample as
  // RelativeError gives it. The nearest come first, and of equals the earliest.
  std::vector<Counterpart> Ranked(const Tensor& tensor);
  // Those whose LargestError is at most `most`, with that as their error.
  std::vector<Counterpart> Twins(const Tensor& tensor, double most);

  // TensorFlow's value in the layout, the type and, if the counts agree, the shape of `like`, which
  // may have no value. The result has none if its numbers do not fit.
  Tensor InConvertedTerms(const Counterpart& counterpart, const Tensor& like);
  // The reverse, for a tensor with as many elements.
  [[nodiscard]] Tensor InReferenceTerms(const Counterpart& counterpart, const Tensor& tensor) const;

 private:
  const Tensor& SampleOf(int place, const AxisOrder& order);

  ReferenceRun& reference_;
  std::map<int64_t, std::vector<int>> by_count_;
  std::map<std::tuple<uint64_t, Shape, DType, AxisOrder>, Tensor> samples_;
};

// Whether it has so few different numbers that it may equal another tensor by chance.
bool IsPlain(const Tensor& tensor);

}  // namespace tfreplay
