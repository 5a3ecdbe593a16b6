#include "hook/host.h"

#include <dlfcn.h>
#include <link.h>

#include <vector>

namespace tfreplay::hook {
namespace {

std::vector<std::string> LoadedLibraries() {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t /*size*/, void* list) {
        if (*info->dlpi_name != '\0') {
          static_cast<std::vector<std::string>*>(list)->emplace_back(info->dlpi_name);
        }
        return 0;
      },
      &names);
  return names;
}

bool IsOurs(void* address) {
  Dl_info theirs{};
  Dl_info ours{};
  dladdr(address, &theirs);
  dladdr(reinterpret_cast<void*>(&IsOurs), &ours);
  return theirs.dli_fbase == ours.dli_fbase;
}

// A handle through which `symbol` is found outside the hook. It is kept open, so that the
// library stays as long as our pointers into it.
void* LibraryWith(const char* symbol) {
  for (const std::string& name : LoadedLibraries()) {
    void* handle = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    if (void* address = dlsym(handle, symbol); address != nullptr && !IsOurs(address))
      return handle;
    dlclose(handle);
  }
  return nullptr;
}

const Host* MakeHost() noexcept {
  try {
    void* handle = LibraryWith("TF_NewDeprecatedSession");
    return handle != nullptr ? new Host{{abi::Library(handle)}} : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

void* Original(const char* symbol) noexcept {
  void* handle = LibraryWith(symbol);
  return handle != nullptr ? dlsym(handle, symbol) : nullptr;
}

const Host* FindHost() noexcept {
  static const Host* const host = MakeHost();
  return host;
}

}  // namespace tfreplay::hook
