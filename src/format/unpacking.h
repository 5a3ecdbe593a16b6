// Opens a log or a recording that may be gzipped, so that it reads like a plain one.
#pragma once

#include <memory>
#include <string>

#include "base/file.h"

namespace tfreplay {

// Readers need to seek, so a gzipped file is unpacked into a nameless file under TMPDIR. The latest
// such file is kept, since a command opens its source several times. Thread-safe. Throws Error.
std::unique_ptr<InputFile> OpenUnpacked(const fs::path& path);

// Unpacks only the first `count` bytes, which is quick.
std::string ReadUnpackedStart(const fs::path& path, size_t count);

}  // namespace tfreplay
