#include "replay/file_bundle.h"

#include <fcntl.h>

#include <utility>

#include "ipc/worker_messages.h"
#include "recording/file_hash.h"

namespace tfreplay {
namespace {

using Kind = FileSeen::Kind;

// Whether `later` only tells more about the same thing.
bool Refines(const FileSeen& earlier, const FileSeen& later) {
  if (earlier.kind == Kind::kFolder) return later.kind == Kind::kListed;
  return earlier.kind == Kind::kUnread &&
         (later.kind == Kind::kBundled || later.kind == Kind::kHashed) &&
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

void MakeEmptyFile(const fs::path& path) {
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
  } else if (const auto* file = std::get_if<FileSeen>(&event);
             file != nullptr && !changed_.contains(file->path)) {
    const FileSeen* earlier = Find(file->path);
    earlier == nullptr || Refines(*earlier, *file) ? Apply(*file)
                                                   : void(changed_.insert(file->path));
  }
}

void FileBundle::ApplyQueued() {
  std::map<std::string, FileSeen> applied;
  std::set<std::string> waiting;
  for (FileSeen& file : std::exchange(queued_, {})) {
    const auto earlier = applied.find(file.path);
    if (waiting.contains(file.path) ||
        (earlier != applied.end() && !Refines(earlier->second, file))) {
      waiting.insert(file.path);
      queued_.push_back(std::move(file));
      continue;
    }
    const FileSeen* now = Find(file.path);
    if (now == nullptr ||
        (now->id != file.id && !(Refines(file, *now) && !changed_.contains(file.path))))
      Apply(file);
    // Otherwise the replay reads what it wrote itself, which checks the writing too.
    if (std::error_code ignored; file.kind <= Kind::kHashed && !file.written_by_calls)
      fs::remove(In(ipc::kWrittenTree, file.path), ignored);
    applied[file.path] = std::move(file);
  }
}

void FileBundle::Apply(const FileSeen& file) {
  // No real path is longer, or holds a null. Either would be cut short on its way to the system.
  if (file.path.size() >= PATH_MAX || file.path.find('\0') != std::string::npos) return;
  const fs::path bundled = In(ipc::kBundledTree, file.path);
  const fs::path stand_in = In(ipc::kSeenTree, file.path);
  current_[file.path] = {file.id, "", file.kind, file.size};
  std::error_code error;
  if (file.kind == Kind::kFolder || file.kind == Kind::kListed) {
    if (!fs::is_directory(bundled, error)) fs::remove(bundled, error);
    MakeFolder(stand_in);
    if (file.kind == Kind::kListed) List(stand_in, file.names);
    return;
  }
  fs::remove_all(bundled, error);
  if (file.kind == Kind::kAbsent || fs::is_directory(stand_in, error))
    fs::remove_all(stand_in, error);
  if (file.kind == Kind::kAbsent) return;
  MakeFolder(stand_in.parent_path());
  MakeEmptyFile(stand_in);
  if (file.kind != Kind::kBundled) return;
  MakeFolder(bundled.parent_path());
  if (file.size == 0) return MakeEmptyFile(bundled);
  // Part of it may have been lost to a gap.
  if (fs::file_size(ContentOf(file.id), error) == file.size)
    fs::create_hard_link(ContentOf(file.id), bundled, error);
}

void FileBundle::List(const fs::path& folder, const std::vector<std::string>& names) const {
  std::set<std::string> wanted(names.begin(), names.end());
  std::vector<fs::path> gone;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (wanted.erase(entry.path().filename()) == 0) gone.push_back(entry.path());
  }
  for (const fs::path& path : gone) fs::remove_all(path, error);
  for (const std::string& name : wanted) {
    if (name.find('/') == std::string::npos) MakeEmptyFile(folder / name);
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
