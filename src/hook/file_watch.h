// Intercepts the file system calls of TensorFlow's libraries, and reports them to bundler.h. The
// rest of the program is left alone.
#pragma once

namespace tfreplay::hook {

// Covers the libraries that are loaded now. Returns whether any of TensorFlow's was found.
bool WatchFiles();

}  // namespace tfreplay::hook
