// The libc file functions that TensorFlow calls, sent through the overlay. The worker exports them
// (exports.list), so they come before libc's for every library that it loads.
//
// Each is declared under its own name and given libc's by an assembler label, since libc's headers
// declare the real ones differently from version to version.
#include <dlfcn.h>
#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <type_traits>

#include "worker/overlay.h"

namespace tfreplay::worker {
namespace {

using Reading = Overlay::Reading;
using Contents = Overlay::Contents;
using RealPath = std::optional<std::string>;

RealPath ToProbe(Overlay& overlay, const char* path) {
  return overlay.ForReading(path, Reading::kProbe);
}
RealPath ToList(Overlay& overlay, const char* path) { return overlay.ForListing(path); }
RealPath ToCreate(Overlay& overlay, const char* path) {
  return overlay.ForWriting(path, Contents::kDiscard);
}
RealPath ToRemove(Overlay& overlay, const char* path) { return overlay.ForRemoving(path); }

auto ToOpen(int flags) {
  return [flags](Overlay& overlay, const char* path) -> RealPath {
    if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY)
      return overlay.ForReading(path, Reading::kOpen);
    return overlay.ForWriting(path, (flags & O_TRUNC) != 0 ? Contents::kDiscard : Contents::kKeep);
  };
}

// Calls `call` with the real path for `path`.
template <typename Translate, typename Call>
auto Redirected(const char* path, const Translate& translate, const Call& call) {
  using Result = decltype(call(path));
  Overlay* overlay = Overlay::Active();
  if (overlay == nullptr || path == nullptr) return call(path);
  if (const RealPath real = translate(*overlay, path)) return call(real->c_str());
  errno = ENOENT;
  if constexpr (std::is_pointer_v<Result>) {
    return Result{nullptr};
  } else {
    return Result{-1};
  }
}

// Calls libc's function of this name.
template <typename Result, typename... Arguments>
Result Libc(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_NEXT, name);
  // Newer libcs keep the __xstat family only under its old version.
  if (function == nullptr) function = dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
  return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
}

}  // namespace

// Defines libc's `name`, whose parameter `path` goes through `translate`.
#define TFREPLAY_REDIRECT(Result, name, parameters, translate, ...)                        \
  Result Redirect_##name parameters __asm__(#name);                                        \
  Result Redirect_##name parameters {                                                      \
    return Redirected(path, translate,                                                     \
                      [&](const char* real) { return Libc<Result>(#name, __VA_ARGS__); }); \
  }

TFREPLAY_REDIRECT(int, open, (const char* path, int flags, mode_t mode), ToOpen(flags), real, flags,
                  mode)
TFREPLAY_REDIRECT(int, open64, (const char* path, int flags, mode_t mode), ToOpen(flags), real,
                  flags, mode)
TFREPLAY_REDIRECT(int, creat, (const char* path, mode_t mode), ToCreate, real, mode)
TFREPLAY_REDIRECT(int, creat64, (const char* path, mode_t mode), ToCreate, real, mode)
TFREPLAY_REDIRECT(void*, fopen, (const char* path, const char* mode), ToOpen(OpenFlagsOf(mode)),
                  real, mode)
TFREPLAY_REDIRECT(void*, fopen64, (const char* path, const char* mode), ToOpen(OpenFlagsOf(mode)),
                  real, mode)
TFREPLAY_REDIRECT(void*, opendir, (const char* path), ToList, real)
TFREPLAY_REDIRECT(int, access, (const char* path, int mode), ToProbe, real, mode)
TFREPLAY_REDIRECT(int, __xstat, (int version, const char* path, void* info), ToProbe, version, real,
                  info)
TFREPLAY_REDIRECT(int, __xstat64, (int version, const char* path, void* info), ToProbe, version,
                  real, info)
TFREPLAY_REDIRECT(int, __lxstat, (int version, const char* path, void* info), ToProbe, version,
                  real, info)
TFREPLAY_REDIRECT(int, __lxstat64, (int version, const char* path, void* info), ToProbe, version,
                  real, info)

// Before glibc 2.33 these four are no symbols of libc, so they go through the older family.
#define TFREPLAY_STAT(name, older)                                  \
  int Redirect_##name(const char* path, void* info) __asm__(#name); \
  int Redirect_##name(const char* path, void* info) { return Redirect_##older(1, path, info); }
TFREPLAY_STAT(stat, __xstat)
TFREPLAY_STAT(stat64, __xstat64)
TFREPLAY_STAT(lstat, __lxstat)
TFREPLAY_STAT(lstat64, __lxstat64)

TFREPLAY_REDIRECT(int, mkdir, (const char* path, mode_t mode), ToCreate, real, mode)
TFREPLAY_REDIRECT(int, unlink, (const char* path), ToRemove, real)
TFREPLAY_REDIRECT(int, rmdir, (const char* path), ToRemove, real)
TFREPLAY_REDIRECT(int, remove, (const char* path), ToRemove, real)

int OpenAt(int folder, const char* path, int flags, mode_t mode) __asm__("openat");
int OpenAt64(int folder, const char* path, int flags, mode_t mode) __asm__("openat64");
int Rename(const char* from, const char* to) __asm__("rename");
int Link(const char* from, const char* to) __asm__("link");
int Symlink(const char* from, const char* to) __asm__("symlink");

int OpenAt(int folder, const char* path, int flags, mode_t mode) {
  // A folder's descriptor has been through the overlay already.
  if (folder != AT_FDCWD && *path != '/') return Libc<int>("openat", folder, path, flags, mode);
  return Redirect_open(path, flags, mode);
}

int OpenAt64(int folder, const char* path, int flags, mode_t mode) {
  return OpenAt(folder, path, flags, mode);
}

int Rename(const char* from, const char* to) {
  return Redirected(from, ToRemove, [&](const char* real_from) {
    return Redirected(to, ToCreate,
                      [&](const char* real_to) { return Libc<int>("rename", real_from, real_to); });
  });
}

namespace {

// A link in the scratch folder would be a way out of it.
int LinkUnlessConfined(const char* name, const char* from, const char* to) {
  if (Overlay::Active() == nullptr) return Libc<int>(name, from, to);
  errno = EPERM;
  return -1;
}

}  // namespace

int Link(const char* from, const char* to) { return LinkUnlessConfined("link", from, to); }
int Symlink(const char* from, const char* to) { return LinkUnlessConfined("symlink", from, to); }

}  // namespace tfreplay::worker
