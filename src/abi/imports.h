// Redirects the calls that loaded libraries make to a function of another, by rewriting their
// offset tables. Unlike a preloaded symbol, this can choose its callers, and can follow a mangled
// name that changes from build to build.
#pragma once

#include <functional>
#include <string_view>

namespace tfreplay::abi {

// Gets a library's file name and a symbol that it imports. Returns the replacement, or null.
using ImportChoice = std::function<void*(std::string_view library, std::string_view symbol)>;

// Visits every import of every loaded library. `choose` must not call the loader, nor throw.
void RedirectImports(const ImportChoice& choose);

}  // namespace tfreplay::abi
