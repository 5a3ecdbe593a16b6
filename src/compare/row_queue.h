// Holds one run's inference calls as a single list of rows, so that they can be compared with calls
// that cut the same rows into other batches.
#pragma once

#include <deque>

#include "calls/call_reader.h"

namespace tfreplay {

// Not thread-safe.
class RowQueue {
 public:
  // Whether each output of the call has one row for each of its `rows` inputs.
  static bool CanTake(const CallReader::Call& call, int64_t rows);

  void Add(CallReader::Call call, int64_t rows);
  [[nodiscard]] int64_t rows() const { return rows_; }
  // Of the first call. The queue must not be empty.
  [[nodiscard]] int64_t rows_in_front() const { return parts_.front().rows - taken_; }
  // Returns the call that the last of so many rows came from, with just those rows as its outputs.
  CallReader::Call Take(int64_t count);

 private:
  struct Part {
    CallReader::Call call;
    int64_t rows = 0;
  };

  std::deque<Part> parts_;
  int64_t taken_ = 0;  // From the first part.
  int64_t rows_ = 0;
};

}  // namespace tfreplay
