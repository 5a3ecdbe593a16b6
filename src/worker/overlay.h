// The Overlay is the file system as a replayed graph sees it. redirect.cc sends libc's file
// functions through it.
//
// Everything that the graph writes lands under SCRATCH/files, at its original path. A read finds
// such a file first, then a bundled file, then a real one that the user allowed, and otherwise
// nothing.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "ipc/worker_messages.h"

namespace tfreplay::worker {

class Overlay {
 public:
  static void Activate(const ipc::Confinement& confinement);
  // Null if the worker is not confined, and while this thread is inside the overlay, whose own
  // file operations must reach the real system.
  static Overlay* Active();

  // Each returns the real path to use in place of `path`.
  // Nothing means that the caller should fail with ENOENT.
  enum class Reading { kProbe, kOpen };
  std::optional<std::string> ForReading(const char* path, Reading reading);
  std::optional<std::string> ForListing(const char* path);
  enum class Contents { kKeep, kDiscard };
  std::string ForWriting(const char* path, Contents contents);
  std::string ForRemoving(const char* path);

  void NoteOtherFileSystem(std::string_view path);
  void ChangeDirectory(const std::string& path);
  std::vector<FileNote> TakeNotes();

 private:
  class Entry;

  explicit Overlay(const ipc::Confinement& confinement);
  [[nodiscard]] bool IsInstalledCompilerPart(const fs::path& real) const;
  [[nodiscard]] fs::path Absolute(const char* path) const;
  [[nodiscard]] fs::path Written(const fs::path& absolute) const;
  // What the recording holds for the path, in one of its trees.
  [[nodiscard]] std::optional<fs::path> Recorded(const char* tree, const fs::path& absolute) const;
  [[nodiscard]] std::optional<fs::path> Allowed(const fs::path& absolute) const;
  void Refuse(const fs::path& absolute, FileNote::Kind kind);
  void NoteAllowed(const fs::path& absolute, const fs::path& real,
                   std::optional<FileNote::Kind> kind_if_there);
  void Note(FileNote note);
  fs::path PrepareWrite(const fs::path& absolute, Contents contents);

  ipc::Confinement confinement_;
  std::mutex mutex_;
  std::set<fs::path> removed_;  // Real files that the graph believes it has deleted.
  std::vector<FileNote> notes_;
  uint64_t listings_ = 0;
};

}  // namespace tfreplay::worker
