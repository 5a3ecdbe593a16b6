// Finds the sources in a folder.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/file.h"

namespace tfreplay {

// Whether the path is a folder to search, and not itself a model.
bool IsFolderOfSources(const fs::path& path);

// Replaces each such folder by the sources in it, at any depth, in the order of their names. A file
// that is named like a recording is taken whatever it holds, so that damage cannot hide it. `tell`
// gets a message about the files that are skipped. Throws Error for a folder with no source.
std::vector<fs::path> ExpandFolders(const std::vector<std::string>& paths,
                                    const std::function<void(const std::string&)>& tell);

// Whether `path` is the source, or one of the files of the SavedModel that it names.
bool BelongsToSource(const fs::path& path, const fs::path& source);

}  // namespace tfreplay
