// Holds the result of `run`, and renders it as text. report/json.h has the JSON.
#pragma once

#include <string>
#include <vector>

#include "model/interface.h"
#include "tfreplay/status.h"

namespace tfreplay {

struct RunReport {
  struct Output {
    std::string key;
    std::string tensor;
    Tensor value;
    std::string file;  // Empty if it was not written.
  };

  std::string tensorflow_version;
  Status status;
  int64_t duration_ns = 0;
  std::vector<Output> outputs;
  std::vector<TensorSlot> random_inputs;
};

std::string RunText(const RunReport& report);

}  // namespace tfreplay
