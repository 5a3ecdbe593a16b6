// Redirects the calls that loaded libraries make to an imported function, by rewriting their global
// offset tables. Unlike a preloaded symbol, this can choose which libraries are affected, and can
// match a mangled name that changes from build to build.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

namespace tfreplay::abi {

// Gets a library's file name and a symbol that it imports. Returns the replacement, or null.
using ImportChoice = std::function<void*(std::string_view library, std::string_view symbol)>;

// The imports whose names start with one of some prefixes. TensorFlow has a few hundred thousand
// imports, so each library is searched only once. Thread-safe, through the loader's lock.
class ImportTable {
 public:
  struct Import {
    uintptr_t slot;
    std::string_view symbol;
  };

  using LibraryFilter = bool (*)(std::string_view file_name);

  // The prefixes must outlive the table. Without a filter, it covers every library.
  explicit ImportTable(std::vector<std::string_view> prefixes, LibraryFilter covers = nullptr)
      : prefixes_(std::move(prefixes)), covers_(covers) {}

  // Calls `choose` for each such import of the libraries that are loaded now. The loader's lock is
  // held meanwhile, so `choose` must not call dlsym or dlopen, nor throw.
  void Redirect(const ImportChoice& choose);

 private:
  const std::vector<std::string_view> prefixes_;
  const LibraryFilter covers_;
  std::map<const void*, std::vector<Import>> by_library_;  // By its program headers.
  uint64_t unloads_ = 0;  // After an unload, another library may have the same address.
};

}  // namespace tfreplay::abi
