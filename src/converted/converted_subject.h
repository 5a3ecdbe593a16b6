// Lets `bench` time a converted model beside TensorFlow, on the calls that it stands for.
#pragma once

#include "converted/conversion.h"
#include "measure/subject.h"

namespace tfreplay {

// The setup that stands for the converted model's runtime, with these settings of its own.
Setup SetupOfRuntime(const Conversion& conversion, SettingValues settings);

// Any other setup runs `on_tensorflow`, which is the conversion's source. The conversion must
// outlive the result. Throws Error if the file stands for no call.
std::unique_ptr<Subject> ConvertedSubject(Conversion& conversion,
                                          std::unique_ptr<Subject> on_tensorflow);

}  // namespace tfreplay
