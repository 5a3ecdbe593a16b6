// Reads NumPy's .npz archives.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tfreplay {

bool LooksLikeNpz(std::string_view bytes);

// Each array's name and its .npy bytes. Throws Error.
std::map<std::string, std::string> UnpackNpz(std::string_view bytes);

}  // namespace tfreplay
