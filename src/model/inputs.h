// Makes the values that a model is fed: it reads them from the user's files, or generates them.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/interface.h"

namespace tfreplay {

struct GivenInputs {
  std::map<std::string, Tensor> by_tensor;
  std::vector<std::string> warnings;
};

// Each of `arguments` is NAME=FILE.npy, NAME=FILE.npz, FILE.npz (an input for each array), or
// NAME=FILE for a file's bytes as a string (NAME=@FILE if it could be taken for an array). Numbers
// are converted to the input's dtype. `find` looks up a name, or throws.
GivenInputs ReadInputs(const std::vector<std::string>& arguments,
                       const std::function<TensorSlot(const std::string&)>& find);

// The result depends only on the seed and the slot, on any machine. Floats are in [0, 1). Integers
// are 0 or 1, so that they can serve as indices. Strings are empty, which parses as an Example. An
// unknown dimension is 1.
Tensor RandomInput(const TensorSlot& slot, uint64_t seed);

}  // namespace tfreplay
