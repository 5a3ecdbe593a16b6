#include "hook/file_watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <map>

#include "abi/imports.h"
#include "base/file.h"
#include "hook/bundler.h"

namespace tfreplay::hook {
namespace {

void NoteOpening(const char* path, int flags, int descriptor) {
  if ((flags & O_ACCMODE) != O_RDONLY) return NoteWrite(path);
  descriptor < 0 ? NoteProbe(path) : NoteRead(path, descriptor);
}

int Open(const char* path, int flags, mode_t mode) {
  const int descriptor = open(path, flags, mode);
  NoteOpening(path, flags, descriptor);
  return descriptor;
}

FILE* OpenStream(const char* path, const char* mode) {
  FILE* stream = std::fopen(path, mode);
  NoteOpening(path, OpenFlagsOf(mode), stream != nullptr ? fileno(stream) : -1);
  return stream;
}

DIR* OpenFolder(const char* path) {
  NoteListing(path);
  return opendir(path);
}

int Access(const char* path, int mode) {
  NoteProbe(path);
  return access(path, mode);
}

int Stat(const char* path, struct stat* info) {
  NoteProbe(path);
  return stat(path, info);
}

int OldStat(int /*version*/, const char* path, struct stat* info) { return Stat(path, info); }

int Rename(const char* from, const char* to) {
  NoteRename(from, to);
  return std::rename(from, to);
}

}  // namespace

bool WatchFiles() {
  const auto address = [](auto* function) { return reinterpret_cast<void*>(function); };
  const std::map<std::string_view, void*> watchers = {
      {"open", address(&Open)},          {"open64", address(&Open)},
      {"fopen", address(&OpenStream)},   {"fopen64", address(&OpenStream)},
      {"opendir", address(&OpenFolder)}, {"access", address(&Access)},
      {"stat", address(&Stat)},          {"stat64", address(&Stat)},
      {"__xstat", address(&OldStat)},    {"__xstat64", address(&OldStat)},
      {"rename", address(&Rename)}};
  bool found = false;
  std::vector<std::string_view> names;
  names.reserve(watchers.size());
  for (const auto& [name, watcher] : watchers) names.push_back(name);
  const auto is_tensorflow = [](std::string_view library) {
    return library.starts_with("libtensorflow") ||
           library.starts_with("_pywrap_tensorflow_internal");
  };
  abi::ImportTable imports(names, is_tensorflow);
  imports.Redirect([&](std::string_view /*library*/, std::string_view symbol) -> void* {
    const auto watcher = watchers.find(symbol);
    if (watcher == watchers.end()) return nullptr;
    found = true;
    return watcher->second;
  });
  return found;
}

}  // namespace tfreplay::hook
