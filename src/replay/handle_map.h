// Iterator handles, tensor handles and resources differ on each run. When the program feeds a
// recorded handle back, a HandleMap replaces it with the one that the replay got.
#pragma once

#include <string>
#include <unordered_map>

#include "tfreplay/tensor.h"

namespace tfreplay {

class HandleMap {
 public:
  void Learn(const Tensor& recorded, const Tensor& replayed);
  void Translate(Tensor& feed) const;

 private:
  std::unordered_map<std::string, std::string> replacements_;
};

}  // namespace tfreplay
