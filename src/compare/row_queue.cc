#include "compare/row_queue.h"

#include "core/assertion.h"
#include "pairing/call_inputs.h"

namespace tfreplay {
namespace {

Tensor BelowEachOther(const Tensor& top, const Tensor& bottom) {
  Shape shape = top.shape();
  shape.front() += bottom.shape().front();
  const bool fits =
      top.dtype() == bottom.dtype() &&
      std::equal(shape.begin() + 1, shape.end(), bottom.shape().begin() + 1, bottom.shape().end());
  return fits ? Tensor(top.dtype(), shape,
                       Bytes::Own(std::string(top.bytes()).append(bottom.bytes())))
              : Tensor::Opaque(top.dtype(), shape);
}

}  // namespace

bool RowQueue::CanTake(const CallReader::Call& call, int64_t rows) {
  return call.end && !call.failed() && rows > 0 &&
         std::ranges::all_of(call.end->response.outputs, [&](const Tensor& output) {
           return output.has_value() && DTypeSize(output.dtype()) > 0 && !output.shape().empty() &&
                  output.shape().front() == rows;
         });
}

void RowQueue::Add(CallReader::Call call, int64_t rows) {
  parts_.push_back({std::move(call), rows});
  rows_ += rows;
}

CallReader::Call RowQueue::Take(int64_t count) {
  TFREPLAY_ASSERT(count > 0 && count <= rows_);
  rows_ -= count;
  CallReader::Call last;
  std::vector<Tensor> joined;
  while (count > 0) {
    last = parts_.front().call;
    const int64_t rows = std::min(count, rows_in_front());
    for (size_t i = 0; const Tensor& output : last.end.value().response.outputs) {
      const Tensor part = RowsOf(output, taken_, taken_ + rows);
      if (i == joined.size()) {
        joined.push_back(part);
      } else {
        joined[i] = joined[i].has_value() ? BelowEachOther(joined[i], part) : joined[i];
      }
      ++i;
    }
    count -= rows;
    if ((taken_ += rows) < parts_.front().rows) continue;
    parts_.pop_front();
    taken_ = 0;
  }
  last.end.value().response.outputs = std::move(joined);
  return last;
}

}  // namespace tfreplay
