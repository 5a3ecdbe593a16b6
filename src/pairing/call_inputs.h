// The data that a call computes on may be its feeds, or may come from an iterator, a queue or
// Python inside it. This lists them alike, and pairs one call's with another's.
#pragma once

#include "pairing/call_flow.h"

namespace tfreplay {

bool IsDataFromOutside(const OutsideValue& value);

// Gathers the values that calls took from outside their graphs. Not thread-safe.
class TakenInputs {
 public:
  void Note(const Event& event);
  // Call it for each call that runs ops, as it ends.
  std::vector<OutsideValue> TakeFor(CallId call);

 private:
  std::vector<ValueTaken> waiting_;
};

// The tensors in the taken values, and then the data feeds.
std::vector<Tensor> InputsOf(const Request& request, const std::vector<OutsideValue>& taken,
                             const CallFlow& flow);

using IndexPairs = std::vector<std::pair<size_t, size_t>>;

// A function's inputs and results come in a fixed order, and a stretch's in none.
enum class TensorOrder { kFixed, kNone };

// Pairs those of one type and shape in their order, and then those whose rows have one shape. One
// of the two may have been flattened. With no order, equal ones go first, unless they are all
// zeros.
IndexPairs PairInputs(const std::vector<Tensor>& first, const std::vector<Tensor>& second,
                      TensorOrder order);
// The same rows as `given`, in tensors of the shapes that `like` has, if they fill those exactly.
// One Keras joins the batches of `predict` in TensorFlow, and another in NumPy.
std::vector<Tensor> Regrouped(std::vector<Tensor> given, const std::vector<Tensor>& like);
// Is the same for two lists of tensors if Regrouped can make the one like the other.
size_t HashOfRowCounts(const std::vector<Tensor>& tensors);
// The tensor in the other's type, and in its shape if that has as many elements.
Tensor FittedTo(const Tensor& other, const Tensor& tensor);

// Returns a hash for each row, which does not depend on the type of number that holds it. A row is
// made of one row of each tensor that has as many as the first.
std::vector<size_t> RowHashes(const std::vector<Tensor>& tensors);
// Combines rows' hashes into one that ignores their order. Those of several batches can be added.
size_t HashInAnyOrder(const std::vector<size_t>& rows);

// Rows `from` up to `to` of a tensor that has a value and a first dimension.
Tensor RowsOf(const Tensor& tensor, int64_t from, int64_t to);

// Pairs the results of two calls that started from the same weights and inputs. With no order,
// each one goes with the nearest of its shape.
IndexPairs PairResults(const std::vector<Tensor>& first, const std::vector<Tensor>& second,
                       TensorOrder order);

// A stretch may return a value that the other run did not read. But if both calls have results left
// over, one result may have changed its shape.
struct ResultCount {
  size_t count = 0;
  bool is_of_stretch = false;
};
bool HasLoneResults(const IndexPairs& pairs, ResultCount first, ResultCount second);

}  // namespace tfreplay
