#include "watch/watch_tally.h"

#include <algorithm>
#include <cmath>

#include "tensor/elements.h"

namespace tfreplay {

void WatchTally::Add(CallId call, const DebugTensor& tensor) {
  std::vector<Row*>& slots = by_node_[tensor.key.node];
  auto found = std::ranges::find_if(slots, [&](const Row* row) {
    return row->key.slot == tensor.key.slot && row->op == tensor.op;
  });
  Row& row = found != slots.end()
                 ? **found
                 : *slots.emplace_back(&rows_.emplace_back(Row{tensor.key, tensor.op}));
  if (row.type.dtype() != tensor.value.dtype() || row.type.shape() != tensor.value.shape())
    row.type = Tensor::Opaque(tensor.value.dtype(), tensor.value.shape());
  ++row.values;
  if (!tensor.summary) return;

  const TensorSummary& more = *tensor.summary;
  TensorSummary& all = row.summary;
  all.nans += more.nans;
  all.positive_infinities += more.positive_infinities;
  all.negative_infinities += more.negative_infinities;
  all.zeros += more.zeros;
  if (!std::isnan(more.mean)) {
    const auto finite =
        static_cast<double>(row.type.element_count() * PartsPerElement(row.type.dtype()) -
                            more.nans - more.infinities());
    const double share = finite / (row.finite_numbers += finite);
    all.mean = share == 1 ? more.mean : all.mean * (1 - share) + more.mean * share;
    all.min = std::fmin(all.min, more.min);
    all.max = std::fmax(all.max, more.max);
  }
  if (!first_bad_ && more.has_nan_or_infinity())
    first_bad_.emplace(call, tensor).second.value = row.type;
}

}  // namespace tfreplay
