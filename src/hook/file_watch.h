#pragma once

namespace tfreplay::hook {

// From now on, what TensorFlow's libraries do with files passes through the bundler. The rest of
// the program is left alone. Returns whether any library was found.
bool WatchFiles();

}  // namespace tfreplay::hook
