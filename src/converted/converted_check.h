// Runs a converted model on every call that it stands for, and judges its results against
// TensorFlow's.
#pragma once

#include "converted/conversion.h"
#include "converted/converted_result.h"

namespace tfreplay {

ConvertedResult CheckConversion(Conversion& conversion);

}  // namespace tfreplay
