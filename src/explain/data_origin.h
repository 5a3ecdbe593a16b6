// Finds a NaN or an infinity in the program's own data: in an array that it gave to a dataset, a
// queue or a table, or in a file that a dataset read. A pipeline shuffles and batches, so the
// search goes by value, and looks for the row that held the poison when it entered the call.
#pragma once

#include "explain/explanation.h"
#include "explain/poison.h"

namespace tfreplay {

// Returns the index of the first poisoned element. Empty for a scalar, and if there is none.
std::vector<int64_t> FirstPoisoned(const Tensor& tensor, Poison poison);

// `taken` entered the call, and holds the poison. Without a match, only `index_in_call` is set.
DataOrigin FindDataOrigin(Recording& source, CallId call, const Tensor& taken, Poison poison);

// The first recorded invocation of a function of the call's datasets that made the poison from
// clean inputs.
std::optional<DatasetInvocation> FindPoisoner(Recording& source, CallId call, Poison poison);

}  // namespace tfreplay
