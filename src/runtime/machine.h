// Describes this machine's processor, and reads the kernel's files in /proc and /sys.
#pragma once

#include <string>
#include "tfreplay/recording.h"

namespace tfreplay {

// This machine, with only those CPU features that kernels choose their code by.
Machine ThisMachine();

// A file of /proc or /sys, or nothing if it is not there.
std::string KernelFile(const std::string& path);
// What follows the colon, on the first line of `text` that starts with `key`.
std::string FirstValue(const std::string& text, const std::string& key);

}  // namespace tfreplay
