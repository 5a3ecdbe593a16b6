// One op or function that the program has handed to TFE_Execute. TensorFlow empties its own object
// as it runs, so all that the hook needs is copied first.
#pragma once

#include <memory>
#include <vector>

#include "hook/eager_context.h"
#include "hook/python_place.h"

namespace tfreplay::hook {

struct EagerTensor;

struct EagerOp {
  struct Input {
    // Valid until the op has run, or for as long as `tensor` is held.
    abi::TfHandle* pointer = nullptr;
    DType dtype = DType::kInvalid;
    HandleId handle = HandleId::kNone;    // Of a resource or a variant.
    std::shared_ptr<EagerTensor> tensor;  // Of any other input, once a stretch has taken it.
  };

  std::shared_ptr<EagerContext> context;
  std::shared_ptr<const OpForm> form;
  std::vector<Input> inputs;
  int output_count = 0;
  PythonPlace place;

  // For each input, its id, or kNone for a plain tensor.
  [[nodiscard]] std::vector<HandleId> handles() const {
    std::vector<HandleId> ids;
    ids.reserve(inputs.size());
    for (const Input& input : inputs) ids.push_back(input.handle);
    return ids;
  }
};

}  // namespace tfreplay::hook
