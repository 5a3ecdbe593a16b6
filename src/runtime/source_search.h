// Finds the sources in a folder.
#pragma once

#include <vector>

#include "base/file.h"

namespace tfreplay {

struct FoundSources {
  std::vector<fs::path> sources;
  std::vector<fs::path> passed_over;  // The other files.
};

// Whether the path is a folder, and no model.
bool IsFolderOfSources(const fs::path& path);

// At any depth, in the order of their names. A file that is named as a source is taken whatever it
// holds, so that damage cannot hide it. Throws Error.
FoundSources FindSources(const fs::path& folder);

}  // namespace tfreplay
