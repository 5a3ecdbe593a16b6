// Tells whether a graph asks for XLA by itself, whatever the settings are.
#pragma once

#include <string>

namespace tfreplay {

// Whether a serialised GraphDef has a function or a call with jit_compile=True.
bool CompilesFunctions(const std::string& graph);

}  // namespace tfreplay
