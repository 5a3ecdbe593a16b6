#include "worker/file_systems.h"

#include <algorithm>
#include <array>
#include <utility>

#include "abi/objects.h"
#include "worker/overlay.h"

namespace tfreplay::worker {
namespace {

// Env::GetFileSystemForFile follows the destructors in every version. Its path is a string_view in
// new ones.
constexpr size_t kFileSystemSlot = 2;
constexpr const char* kTakingView =
    "3Env20GetFileSystemForFileESt17basic_string_viewIcSt11char_traitsIcEEPPNS_10FileSystemE";
constexpr const char* kUnknownScheme = "unreachable://";

void* original_lookup = nullptr;
const abi::Layout* layout_of_paths = nullptr;

// Returns whether TensorFlow may use the file.
bool Admit(std::string_view path) {
  const size_t end = path.find("://");
  const std::string_view scheme = path.substr(0, end);
  if (end == std::string_view::npos || scheme == "file" ||
      scheme.find('/') != std::string_view::npos)
    return true;
  if (Overlay* overlay = Overlay::Active()) overlay->NoteOtherFileSystem(path);
  return scheme == "ram";
}

void* LookUpView(void* status, void* env, std::string_view path, void** file_system) {
  return reinterpret_cast<decltype(LookUpView)*>(original_lookup)(
      status, env, Admit(path) ? path : kUnknownScheme, file_system);
}

// We cannot make a string of the old kind, so such a build gets the real path.
void* LookUpString(void* status, void* env, const void* path, void** file_system) {
  const std::string unknown = kUnknownScheme;
  const bool is_kept =
      Admit(abi::ReadString(*layout_of_paths, path)) || layout_of_paths->old_strings;
  return reinterpret_cast<decltype(LookUpString)*>(original_lookup)(
      status, env, is_kept ? path : &unknown, file_system);
}

}  // namespace

void WatchOtherFileSystems(const abi::Library& library, const abi::Layout& layout) {
  constexpr size_t kMostSlots = 48;
  static std::array<void*, abi::kTableHeaderWords + kMostSlots> table;
  auto* default_env = reinterpret_cast<void* (*)()>(abi::AddressInTsl(library, "3Env7DefaultEv"));
  if (default_env == nullptr || !layout.known()) return;
  void* env = default_env();
  std::copy_n(abi::VirtualTable(env) - abi::kTableHeaderWords, table.size(), table.begin());
  layout_of_paths = &layout;
  original_lookup = std::exchange(table[abi::kTableHeaderWords + kFileSystemSlot],
                                  abi::AddressInTsl(library, kTakingView) != nullptr
                                      ? reinterpret_cast<void*>(&LookUpView)
                                      : reinterpret_cast<void*>(&LookUpString));
  *static_cast<void**>(env) = &table[abi::kTableHeaderWords];
}

}  // namespace tfreplay::worker
