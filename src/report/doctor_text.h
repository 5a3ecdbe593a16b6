// Renders what `doctor` found out about one TensorFlow, as text.
#pragma once

#include <string>

#include "record/checkup.h"

namespace tfreplay {

std::string CheckupText(const Checkup& checkup);

}  // namespace tfreplay
