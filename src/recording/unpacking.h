// Logs and recordings that have been gzipped read like plain ones.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace tfreplay {

// Readers need to seek, so a gzipped file is unpacked into a nameless one under TMPDIR. The latest
// is kept, since a source is opened several times. Throws Error.
std::unique_ptr<InputFile> OpenUnpacked(const fs::path& path);

// Its first bytes alone, which is quick.
std::string ReadUnpackedStart(const fs::path& path, size_t count);

}  // namespace tfreplay
