#include "replay/file_bundle.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>
#include <set>
#include <utility>

#include "core/scratch_trees.h"
#include "format/file_hash.h"

namespace tfreplay {
namespace {

using FileKind = FileSeen::Kind;

// No real path is longer, or holds a null. Either would be cut short on its way to the system.
bool IsPlainPath(const std::string& path) {
  return !path.empty() && path.size() < PATH_MAX && path.find('\0') == std::string::npos;
}

// Whether `later` only tells more about the same thing.
bool Refines(const FileSeen& earlier, const FileSeen& later) {
  if (earlier.kind == FileKind::kFolder) return later.kind == FileKind::kListed;
  return earlier.kind == FileKind::kUnread &&
         (later.kind == FileKind::kBundled || later.kind == FileKind::kHashed) &&
         earlier.size == later.size;
}

// A stand-in from a listing is a file until it turns out to be a folder.
void MakeFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::is_directory(folder, error)) return;
  if (folder.has_relative_path()) MakeFolder(folder.parent_path());
  fs::remove(folder, error);
  fs::create_directory(folder, error);
}

// A dataset's cache is written as PREFIX.*, beside a PREFIX.lockfile. The call that finishes it
// renames those files and then lists the folder, so the listing must not remove them beforehand.
bool IsInUnfinishedCache(const fs::path& file) {
  const std::string name = file.filename();
  for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
    const fs::path lock = file.parent_path() / (name.substr(0, dot) + ".lockfile");
    if (std::error_code ignored; fs::exists(lock, ignored)) return true;
  }
  return false;
}

// Returns the names that the folder lacks.
std::set<std::string> RemoveAllBut(std::set<std::string> names, const fs::path& folder) {
  std::vector<fs::path> gone;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (names.erase(entry.path().filename()) == 0 && !IsInUnfinishedCache(entry.path()))
      gone.push_back(entry.path());
  }
  for (const fs::path& path : gone) fs::remove_all(path, error);
  return names;
}

void MakeStandIn(const fs::path& path) {
  MakeFolder(path.parent_path());
  const Descriptor made(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

}  // namespace

fs::path FileBundle::In(const char* tree, const std::string& path) const {
  return scratch_ / tree / AbsoluteByName("/", path).relative_path();
}

void FileBundle::Survey(const Event& event) {
  if (const auto* content = std::get_if<FileContent>(&event)) {
    const fs::path path = ContentOf(content->file);
    MakeFolder(path.parent_path());
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!file || !WriteAll(file.get(), content->bytes.view))
      ThrowSystemError("cannot unpack the bundled files in " + scratch_.string());
  } else if (const auto* file = std::get_if<FileSeen>(&event)) {
    // A folder that goes later must not take the files that were read from it.
    if (std::error_code ignored;
        file->kind == FileKind::kAbsent && fs::is_directory(In(kSeenTree, file->path), ignored))
      return;
    Apply(file->written_by_calls ? FileSeen{file->id, file->path} : *file, first_sights_);
  }
}

void FileBundle::ApplyQueued() {
  first_sights_.clear();
  for (FileSeen& file : overdue_) ApplyTogether({std::move(file)});
  overdue_ = ApplyTogether(std::exchange(queued_, {}));
}

std::vector<FileSeen> FileBundle::ApplyTogether(std::vector<FileSeen> files) {
  Batch batch;
  std::vector<FileSeen> waiting;
  for (FileSeen& file : files) {
    if (!Apply(file, batch)) {
      waiting.push_back(std::move(file));
    } else if (IsPlainPath(file.path)) {
      UpdateWritten(file);
    }
  }
  return waiting;
}

// A file that the replay wrote hides the bundled copy, so reading it back also checks the write.
void FileBundle::UpdateWritten(const FileSeen& file) const {
  const fs::path written = In(kWrittenTree, file.path);
  std::error_code ignored;
  if (file.kind == FileKind::kListed) {
    RemoveAllBut({file.names.begin(), file.names.end()}, written);
  } else if (file.kind <= FileKind::kHashed && !file.written_by_calls) {
    fs::remove_all(written, ignored);
  } else if (IsPlainPath(file.written_as)) {
    MakeFolder(written.parent_path());
    fs::rename(In(kWrittenTree, file.written_as), written, ignored);
  }
}

bool FileBundle::Apply(const FileSeen& file, Batch& batch) {
  if (!IsPlainPath(file.path)) return true;
  const FileSeen sight{file.id, "", file.kind, file.size};
  const auto [earlier, is_first] = batch.try_emplace(file.path, sight);
  if (!is_first && (earlier->second.id == 0 || !Refines(earlier->second, file))) {
    earlier->second.id = 0;  // Nothing after a change refines what came before it.
    return false;
  }
  earlier->second = sight;

  FileSeen& now = current_[file.path];
  if (file.kind == FileKind::kFolder || file.kind == FileKind::kListed) {
    LayOutFolder(file, batch);
  } else if (now.id >= file.id && now.kind != FileKind::kAbsent &&
             (now.id == file.id || Refines(file, now)) &&
             (now.kind != FileKind::kBundled ||
              access(In(kBundledTree, file.path).c_str(), F_OK) == 0)) {
    // The first pass laid it out, and a dataset's thread may be opening it.
    MakeStandIn(In(kSeenTree, file.path));
    return true;
  } else {
    LayOutFile(file);
  }
  now = sight;
  return true;
}

void FileBundle::LayOutFile(const FileSeen& file) const {
  const fs::path bundled = In(kBundledTree, file.path);
  const fs::path stand_in = In(kSeenTree, file.path);
  std::error_code error;
  fs::remove_all(bundled, error);
  if (file.kind == FileKind::kAbsent || fs::is_directory(stand_in, error))
    fs::remove_all(stand_in, error);
  if (file.kind != FileKind::kAbsent) MakeStandIn(stand_in);
  if (file.kind != FileKind::kBundled) return;
  if (file.size == 0) return MakeStandIn(bundled);
  MakeFolder(bundled.parent_path());
  // Part of it may have been lost to a gap.
  if (fs::file_size(ContentOf(file.id), error) == file.size)
    fs::create_hard_link(ContentOf(file.id), bundled, error);
}

void FileBundle::LayOutFolder(const FileSeen& folder, const Batch& batch) const {
  const fs::path stand_in = In(kSeenTree, folder.path);
  std::error_code error;
  if (const fs::path bundled = In(kBundledTree, folder.path); !fs::is_directory(bundled, error))
    fs::remove(bundled, error);
  MakeFolder(stand_in);
  if (folder.kind != FileKind::kListed) return;

  for (const std::string& name :
       RemoveAllBut({folder.names.begin(), folder.names.end()}, stand_in)) {
    // A name that was absent earlier in the batch gets no stand-in, as the replay will write it.
    const auto earlier = batch.find(fs::path(folder.path) / name);
    const bool was_absent = earlier != batch.end() && earlier->second.kind == FileKind::kAbsent;
    if (!was_absent && name.find('/') == std::string::npos) MakeStandIn(stand_in / name);
  }
}

const FileSeen* FileBundle::Find(const std::string& path) const {
  const auto found = current_.find(path);
  return found != current_.end() ? &found->second : nullptr;
}

FileBundle::Match FileBundle::Check(const FileSeen& file, const fs::path& real) {
  const auto [entry, is_new] = checked_.try_emplace(file.id, Match::kNoHash);
  if (std::error_code ignored; is_new && fs::exists(ContentOf(file.id), ignored)) {
    entry->second = HashOfFile(OpenRegularFile(real).get()) == ReadFile(ContentOf(file.id))
                        ? Match::kSame
                        : Match::kDiffers;
  }
  return entry->second;
}

}  // namespace tfreplay
