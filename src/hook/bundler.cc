#include "hook/bundler.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "base/clock.h"
#include "base/file.h"
#include "core/assertion.h"
#include "hook/connection.h"
#include "hook/open_calls.h"
#include "hook/per_process.h"

namespace tfreplay::hook {
namespace {

using Kind = FileSeen::Kind;

// Identifies one version of a file, without reading it.
struct Stamp {
  ino_t inode = 0;
  off_t size = 0;
  int64_t modified_ns = 0;

  static Stamp Of(const struct stat& info) { return {info.st_ino, info.st_size, ModifiedNs(info)}; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const Stamp&) const = default;
};

struct Known {
  Kind kind = Kind::kAbsent;
  Stamp stamp;
  size_t listing_hash = 0;
  bool may_change_unseen = false;
};

struct Files {
  std::mutex mutex;
  std::map<std::string, Known> known;
  std::set<std::string> being_written;
  std::atomic<bool> any_being_written;
  std::map<Stamp, std::string> written;  // A file keeps its stamp when the program moves it.
  uint64_t last_id = 0;
  uint64_t bundled_bytes = 0;
};

// Calls `action` with the absolute path, if it may matter to a replay.
template <typename Action>
void WithPath(const char* path, const Action& action) noexcept {
  if (path == nullptr || *path == '\0' || !ThreadWorksForCalls()) return;
  Guarded([&] {
    const std::string absolute = AbsoluteByName(*path == '/' ? "" : WorkingDirectory(), path);
    if (!DescribesMachine(absolute) && !IsWithin(absolute, "/proc") && IsRecording())
      action(absolute);
  });
}

// File times move in ticks of some milliseconds, so a write just after this read may not show.
bool WasJustWritten(const Stamp& stamp) {
  constexpr int64_t kTickNs = 20'000'000;
  return std::abs(MonotonicNs() + EpochOffsetNs() - stamp.modified_ns) < kTickNs;
}

// Whether what was sent `before` about a path already covers what is known `now`.
bool SaysAsMuch(const Known& before, const Known& now) {
  switch (now.kind) {
    case Kind::kUnread:
      return before.kind >= Kind::kUnread && before.kind <= Kind::kHashed &&
             before.stamp == now.stamp;
    case Kind::kBundled:
      return (before.kind == Kind::kBundled || before.kind == Kind::kHashed) &&
             before.stamp == now.stamp && !before.may_change_unseen;
    case Kind::kFolder:
      return before.kind >= Kind::kFolder;
    default:
      return before.kind == now.kind && before.listing_hash == now.listing_hash;
  }
}

// Updates what is known of a path. Returns the message to send, or nothing if it would say nothing
// new.
std::optional<ipc::Saw> Learn(const std::string& path, Known now) {
  Files& files = PerProcess<Files>();
  const std::lock_guard lock(files.mutex);
  const auto [entry, is_new] = files.known.try_emplace(path, now);
  if (!is_new && SaysAsMuch(entry->second, now)) return std::nullopt;
  const auto size = static_cast<uint64_t>(now.stamp.size);
  if (now.kind == Kind::kBundled && size > Orders().options.bundle_bytes - files.bundled_bytes)
    now.kind = Kind::kHashed;
  if (now.kind == Kind::kBundled) files.bundled_bytes += size;
  entry->second = now;

  ipc::Saw saw{{++files.last_id, path, now.kind, size, files.being_written.contains(path)},
               now.stamp.modified_ns};
  if (const auto written = files.written.find(now.stamp);
      written != files.written.end() && !saw.file.written_by_calls) {
    saw.file.written_by_calls = true;
    if (written->second != path) saw.file.written_as = std::exchange(written->second, path);
  }
  return saw;
}

// Returns how many bytes it sent, which is less than file.size if the file has shrunk.
uint64_t SendContent(const FileSeen& file, int descriptor) {
  TFREPLAY_ASSERT(file.kind == Kind::kBundled);
  constexpr uint64_t kPart = uint64_t{4} << 20;
  std::string part(std::min(kPart, file.size), '\0');
  uint64_t sent = 0;
  while (sent < file.size) {
    const ssize_t got =
        TEMP_FAILURE_RETRY(pread(descriptor, part.data(), std::min(kPart, file.size - sent), sent));
    if (got <= 0) break;
    Send(FileContent{file.id, {{part.data(), static_cast<size_t>(got)}}});
    sent += got;
  }
  return sent;
}

void Probe(const std::string& path) {
  struct stat info {};
  Known now;
  if (stat(path.c_str(), &info) == 0) {
    if (!S_ISDIR(info.st_mode) && !S_ISREG(info.st_mode)) return;
    now = S_ISDIR(info.st_mode) ? Known{Kind::kFolder} : Known{Kind::kUnread, Stamp::Of(info)};
  } else if (errno != ENOENT && errno != ENOTDIR) {
    return;
  }
  if (const auto saw = Learn(path, now)) Send(*saw);
}

}  // namespace

void NoteRead(const char* path, int descriptor) noexcept {
  WithPath(path, [&](const std::string& absolute) {
    struct stat info {};
    if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode)) return Probe(absolute);
    const Stamp stamp = Stamp::Of(info);
    auto saw = Learn(absolute, {Kind::kBundled, stamp, 0, WasJustWritten(stamp)});
    if (!saw) return;
    if (saw->file.kind == Kind::kBundled) saw->file.size = SendContent(saw->file, descriptor);
    Send(*saw);
  });
}

void NoteProbe(const char* path) noexcept { WithPath(path, Probe); }

void NoteListing(const char* path) noexcept {
  WithPath(path, [](const std::string& absolute) {
    std::error_code error;
    std::vector<std::string> names;
    size_t hash = 0;
    for (const auto& entry : fs::directory_iterator(absolute, error)) {
      hash += std::hash<std::string>()(names.emplace_back(entry.path().filename()));
    }
    if (error) return Probe(absolute);
    auto saw = Learn(absolute, {.kind = Kind::kListed, .listing_hash = hash});
    if (!saw) return;
    saw->file.names = std::move(names);
    Send(*saw);
  });
}

void NoteWrite(const char* path) noexcept {
  WithPath(path, [](const std::string& absolute) {
    Files& files = PerProcess<Files>();
    const std::lock_guard lock(files.mutex);
    files.being_written.insert(absolute);
    files.any_being_written = true;
  });
}

void NoteRename(const char* from, const char* to) noexcept {
  bool is_ours = false;
  WithPath(from, [&](const std::string& absolute) {
    Probe(absolute);
    struct stat info {};
    if (stat(absolute.c_str(), &info) != 0) return;
    Files& files = PerProcess<Files>();
    const std::lock_guard lock(files.mutex);
    is_ours = files.being_written.contains(absolute) || files.written.erase(Stamp::Of(info)) > 0;
  });
  if (is_ours) NoteWrite(to);
}

void SettleWrites() {
  Files& files = PerProcess<Files>();
  if (!files.any_being_written || AnyCallIsOpen()) return;
  const std::lock_guard lock(files.mutex);
  for (const std::string& path : std::exchange(files.being_written, {})) {
    if (struct stat info{}; stat(path.c_str(), &info) == 0) files.written[Stamp::Of(info)] = path;
  }
  files.any_being_written = false;
}

}  // namespace tfreplay::hook
