// Renders what `doctor` found out about one TensorFlow, ONNX Runtime or LiteRT, as text.
#pragma once

#include <string>

#include "converted/runtime_checkup.h"
#include "record/checkup.h"

namespace tfreplay {

std::string CheckupText(const Checkup& checkup);
std::string CheckupText(const RuntimeCheckup& checkup);

}  // namespace tfreplay
