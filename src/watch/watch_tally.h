// Summarises each watched tensor over all calls and iterations. It keeps no values, so memory grows
// only with the number of nodes. Not thread-safe.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tfreplay/call.h"
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

class WatchTally {
 public:
  struct Row {
    WatchKey key;
    std::string op;
    Tensor type;  // The latest.
    uint64_t values = 0;
    TensorSummary summary;  // Without a hash.
    double finite_numbers = 0;
  };

  void Add(CallId call, const DebugTensor& tensor);

  // In the order in which they first came.
  [[nodiscard]] const std::deque<Row>& rows() const { return rows_; }
  // The first tensor with a NaN or an infinity.
  [[nodiscard]] const std::optional<std::pair<CallId, DebugTensor>>& first_bad() const {
    return first_bad_;
  }

 private:
  std::deque<Row> rows_;
  std::unordered_map<std::string, std::vector<Row*>> by_node_;
  std::optional<std::pair<CallId, DebugTensor>> first_bad_;
};

}  // namespace tfreplay
