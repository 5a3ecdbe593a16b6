#include "worker/libraries.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <set>

namespace tfreplay::worker {
namespace {

void LoadWith(const abi::CApi& api, const char* loader, const std::string& path,
              const char* origin) {
  const auto status = NewStatus(api);
  abi::Function<void*(const char*, abi::TfStatus*)>(api.library, loader)(path.c_str(),
                                                                         status.get());
  if (api.get_code(status.get()) != 0)
    throw Error(std::string(origin) + " " + path + ": " + api.message(status.get()));
}

bool BringsDevice(const std::string& loaded) {
  const abi::Library library(dlopen(loaded.c_str(), RTLD_LAZY | RTLD_NOLOAD));
  return library.Address("SE_InitPlugin") != nullptr ||
         library.Address("TFNPD_InitPlugin") != nullptr;
}

const void* GpuFactory(const abi::CApi& api) {
  auto* find = api.library.Find<void*(const std::string&)>(
      "_ZN10tensorflow13DeviceFactory10GetFactoryERKNSt7__cxx1112basic_stringIcSt11char_"
      "traitsIcESaIcEEE");
  return find != nullptr ? find("GPU") : nullptr;
}

}  // namespace

abi::Library OpenLibrary(const std::string& path, int scope) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | scope);
  if (handle == nullptr) throw Error(dlerror());
  return abi::Library(handle);
}

std::string LoadLibraries(const abi::CApi& api, const ipc::Start& start) {
  std::string device_plugin;
  std::set<std::filesystem::path> loaded;
  for (const auto* paths : {&start.plugins, &start.op_libraries}) {
    const char* origin = paths == &start.plugins ? "its plugin" : "--load-library";
    for (const std::string& path : *paths) {
      if (!loaded.insert(std::filesystem::weakly_canonical(path)).second) continue;
      const void* factory = GpuFactory(api);
      LoadWith(api, "TF_LoadLibrary", path, origin);
      // A library may register its device as it loads, and TensorFlow aborts at a second time.
      const bool has_registered = GpuFactory(api) != factory;
      if (BringsDevice(path)) device_plugin = path;
      if (!has_registered && (paths == &start.plugins || BringsDevice(path)))
        LoadWith(api, "TF_LoadPluggableDeviceLibrary", path, origin);
    }
  }
  return device_plugin;
}

int CountPhysicalGpus(const abi::CApi& api) {
  auto* list = api.library.Find<void(abi::TfStatus * result, std::vector<std::string>*)>(
      "_ZN10tensorflow13DeviceFactory22ListAllPhysicalDevicesEPSt6vectorINSt7__cxx1112basic_"
      "stringIcSt11char_traitsIcESaIcEEESaIS7_EE");
  std::vector<std::string> names;
  if (list != nullptr && GpuFactory(api) != nullptr) list(NewStatus(api).get(), &names);
  return static_cast<int>(std::ranges::count_if(
      names, [](const std::string& name) { return name.starts_with("/physical_device:GPU:"); }));
}

}  // namespace tfreplay::worker
