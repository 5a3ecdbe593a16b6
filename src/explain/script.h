// Writes a small case (explanation.h) as a Python script that needs only TensorFlow and NumPy.
#pragma once

#include "explain/explanation.h"

namespace tfreplay {

// Writes reproduce.py and its .npy files. The explanation must have a small case that is not a
// whole call. Throws Error.
void WriteScript(const Explanation& explanation, const fs::path& folder, Overwrite overwrite);

constexpr const char* kScriptName = "reproduce.py";

}  // namespace tfreplay
