// Redirects the calls that loaded libraries make to an imported function, by rewriting their global
// offset tables. Unlike a preloaded symbol, this can choose which libraries are affected, and can
// match a mangled name that changes from build to build.
#pragma once

#include <functional>
#include <string_view>

namespace tfreplay::abi {

// Gets a library's file name and a symbol that it imports. Returns the replacement, or null.
using ImportChoice = std::function<void*(std::string_view library, std::string_view symbol)>;

// Calls `choose` for every import of every library that is loaded now. The loader's lock is held
// meanwhile, so `choose` must not call dlsym or dlopen, nor throw.
void RedirectImports(const ImportChoice& choose);

}  // namespace tfreplay::abi
