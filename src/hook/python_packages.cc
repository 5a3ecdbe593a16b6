#include "hook/python_packages.h"

#include <dlfcn.h>
#include <sys/types.h>

#include <set>

#include "core/op_names.h"
#include "hook/connection.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

// The GIL guards it.
class PackageWatch {
 public:
  void Look() {
    void* modules = modules_ != nullptr ? modules_() : nullptr;
    if (modules == nullptr || size_(modules) == module_count_) return;
    module_count_ = size_(modules);
    void* key = nullptr;
    void* module = nullptr;
    for (ssize_t position = 0; next_(modules, &position, &key, &module) != 0;) {
      const std::string_view name = TextOf(key);
      if (!StartsWithOneOf(name, {"keras", "tf_", "tensorflow_"}) ||
          name.find('.') != std::string_view::npos || sent_.contains(name))
        continue;
      // The module's own dictionary is read, since a lazy one would import all of itself.
      void* members = members_(module);
      if (members == nullptr) clear_error_();
      const std::string_view version =
          members != nullptr ? TextOf(item_(members, "__version__")) : "";
      if (!version.empty()) Send(ipc::Imported{*sent_.emplace(name).first, std::string(version)});
    }
  }

 private:
  template <typename Signature>
  static Signature* Find(const char* symbol) {
    return reinterpret_cast<Signature*>(dlsym(RTLD_DEFAULT, symbol));
  }

  std::string_view TextOf(void* object) const {
    const char* text = object != nullptr ? text_(object) : "";
    if (text == nullptr) clear_error_();
    return text != nullptr ? text : "";
  }

  // None of these returns a new reference.
  void* (*modules_)() = Find<void*()>("PyImport_GetModuleDict");
  ssize_t (*size_)(void*) = Find<ssize_t(void*)>("PyDict_Size");
  int (*next_)(void*, ssize_t*, void**,
               void**) = Find<int(void*, ssize_t*, void**, void**)>("PyDict_Next");
  void* (*item_)(void*, const char*) = Find<void*(void*, const char*)>("PyDict_GetItemString");
  void* (*members_)(void*) = Find<void*(void*)>("PyModule_GetDict");
  const char* (*text_)(void*) = Find<const char*(void*)>("PyUnicode_AsUTF8");
  void (*clear_error_)() = Find<void()>("PyErr_Clear");
  ssize_t module_count_ = 0;
  std::set<std::string, std::less<>> sent_;
};

}  // namespace

void NotePythonPackages() { PerProcess<PackageWatch>().Look(); }

}  // namespace tfreplay::hook
