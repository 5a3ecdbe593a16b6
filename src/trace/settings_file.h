// Parses a tfreplay.toml. One file may hold both the settings of sessions and those of verdicts,
// and each of its two readers ignores the other's.
#pragma once

#include <toml++/toml.h>

#include "base/file.h"
#include "tfreplay/status.h"

namespace tfreplay {

// Throws Error if the file is not TOML, or has a key that neither reader knows.
toml::table ParseSettingsFile(const fs::path& path);

// "FILE, line 3: `message`".
Error ErrorInSettings(const fs::path& path, const toml::source_region& where,
                      std::string_view message);

}  // namespace tfreplay
