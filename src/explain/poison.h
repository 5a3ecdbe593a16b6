// The poison is what `explain --nan` follows: either a NaN or an infinity.
#pragma once

#include <vector>

#include "tfreplay/tensor.h"

namespace tfreplay {

enum class Poison { kNan, kInfinity };

bool IsPoison(long double number, Poison poison);
bool Holds(const Tensor& tensor, Poison poison);
bool AnyHolds(const std::vector<Tensor>& tensors, Poison poison);
// Whether its only infinities are negative ones among other numbers, as in masked logits.
bool LooksLikeMask(const Tensor& tensor);

}  // namespace tfreplay
