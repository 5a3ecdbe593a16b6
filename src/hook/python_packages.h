// Records the versions of Keras and of the other TensorFlow packages that the program has imported.
#pragma once

namespace tfreplay::hook {

// The caller must hold the GIL. It returns at once unless a module has been imported since.
void NotePythonPackages();

}  // namespace tfreplay::hook
