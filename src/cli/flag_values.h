// Reads and checks what follows a flag.
#pragma once

#include <cstdint>
#include <string>

namespace tfreplay::cli {

// Throws Error unless `text` is a finite number from 0 up.
double ParseAmount(const std::string& flag, const std::string& text);
// Throws Error unless `text` is a whole number from `least` up.
uint64_t ParseCount(const std::string& flag, const std::string& text, uint64_t least);
// "4096", "1.5GB", "64 MiB". Throws Error.
uint64_t ParseBytes(const std::string& flag, const std::string& text);

// Throws Error if writing `path` would replace the source.
void CheckNotSource(const std::string& flag, const std::string& path, const std::string& source);

// Whether a recording or a log stands at a path that is about to be written.
bool WouldReplaceCalls(const std::string& path);

}  // namespace tfreplay::cli
