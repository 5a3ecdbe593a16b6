#include "worker/overlay.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/descriptor.h"

namespace tfreplay::worker {
namespace {

std::atomic<Overlay*> active{nullptr};
thread_local bool inside = false;

// What TensorFlow and its drivers read for themselves. These hold none of the user's data.
bool DescribesMachine(std::string_view path) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"/sys/", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys/vm/",
       "/proc/driver/nvidia", "/proc/modules", "/proc/devices", "/proc/self/maps",
       "/proc/self/cgroup", "/proc/self/stat", "/proc/self/auxv", "/dev/urandom", "/dev/random",
       "/usr/share/zoneinfo/", "/etc/localtime", "/usr/local/cuda"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return path.starts_with(prefix); });
}

bool IsUsableDevice(std::string_view path) {
  return path == "/dev/null" || path.starts_with("/dev/nvidia");
}

bool Exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

}  // namespace

class Overlay::Entry {
 public:
  explicit Entry(Overlay& overlay) : lock_(overlay.mutex_) { inside = true; }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() { inside = false; }

 private:
  std::lock_guard<std::mutex> lock_;
};

Overlay::Overlay(const ipc::Confinement& confinement) : confinement_(confinement) {
  fs::create_directories(Written("/"));
  if (chdir(confinement.scratch.c_str()) != 0) ThrowSystemError("cannot enter the scratch folder");
}

void Overlay::Activate(const ipc::Confinement& confinement) { active = new Overlay(confinement); }

Overlay* Overlay::Active() { return inside ? nullptr : active.load(); }

fs::path Overlay::Absolute(const char* path) const {
  // Resolved by name alone, so ".." stops at the root and cannot climb out of the scratch folder.
  fs::path absolute = (fs::path("/") / confinement_.working_directory / path).lexically_normal();
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

fs::path Overlay::Written(const fs::path& absolute) const {
  if (IsWithin(absolute.native(), confinement_.scratch) || IsUsableDevice(absolute.native()))
    return absolute;
  return fs::path(confinement_.scratch) / "files" / absolute.relative_path();
}

std::optional<fs::path> Overlay::Allowed(const fs::path& absolute) const {
  if (removed_.contains(absolute)) return std::nullopt;
  if (DescribesMachine(absolute.native())) return absolute;
  std::error_code error;
  fs::path real = fs::weakly_canonical(absolute, error);  // A link counts as what it points at.
  const auto holds_it = [&](const std::string& folder) { return IsWithin(real.native(), folder); };
  // XLA looks for its GPU tools and bitcode beside TensorFlow.
  const bool is_compiler_part =
      real.extension() == ".bc" || real.filename() == "ptxas" || real.filename() == "nvlink";
  if (!error && (std::ranges::any_of(confinement_.readable, holds_it) ||
                 (is_compiler_part && std::ranges::any_of(confinement_.installation, holds_it)))) {
    return real;
  }
  return std::nullopt;
}

void Overlay::Note(ipc::FileNote note) {
  constexpr size_t kMostNotes = 256;
  if (notes_.size() < kMostNotes && std::ranges::count(notes_, note) == 0)
    notes_.push_back(std::move(note));
}

void Overlay::NoteAllowed(const fs::path& real, std::optional<ipc::FileNote::Kind> kind_if_there) {
  if (DescribesMachine(real.native())) return;
  struct stat info {};
  if (stat(real.c_str(), &info) != 0) {
    Note({ipc::FileNote::Kind::kMissing, real});
  } else if (kind_if_there) {
    Note({*kind_if_there, real, info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec});
  }
}

void Overlay::Refuse(const fs::path& absolute, ipc::FileNote::Kind kind) {
  if (removed_.contains(absolute)) return;
  // Name the link's target, since that is what the user would have to allow.
  std::error_code error;
  const fs::path real = fs::weakly_canonical(absolute, error);
  // TensorFlow looks at its own process, and for optional kernels beside the executable.
  const fs::path executable = fs::read_symlink("/proc/self/exe", error);
  if (IsWithin(real.native(), "/proc") ||
      IsWithin(real.native(), executable.parent_path().native()))
    return;
  Note({kind, real.empty() ? absolute : real});
}

std::optional<std::string> Overlay::ForReading(const char* path, ipc::FileNote::Kind kind) {
  const Entry entry(*this);
  if (*path == '\0') return std::nullopt;
  const fs::path absolute = Absolute(path);
  if (fs::path written = Written(absolute); Exists(written)) return written;
  if (auto real = Allowed(absolute)) {
    const bool opens = kind == ipc::FileNote::Kind::kRefusedFile;
    NoteAllowed(*real, opens ? std::optional(ipc::FileNote::Kind::kRead) : std::nullopt);
    return real;
  }
  Refuse(absolute, kind);
  return std::nullopt;
}

std::optional<std::string> Overlay::ForListing(const char* path) {
  const Entry entry(*this);
  const fs::path absolute = Absolute(path);
  const fs::path written = Written(absolute);
  auto real = Allowed(absolute);
  if (!real)
    Refuse(absolute, Exists(written) ? ipc::FileNote::Kind::kRefusedProbe
                                     : ipc::FileNote::Kind::kRefusedFolder);
  if (real && (Exists(*real) || !Exists(written))) NoteAllowed(*real, ipc::FileNote::Kind::kListed);
  if (!Exists(written)) return real;
  if (!real || *real == written) return written;

  // TensorFlow takes only the names from a listing, so a folder of empty stand-ins merges the two.
  const fs::path merged = fs::path(confinement_.scratch) / "listings" /
                          (std::to_string(getpid()) + "-" + std::to_string(++listings_));
  std::error_code error;
  fs::create_directories(merged, error);
  for (const fs::path& folder : {written, *real}) {
    for (const auto& child : fs::directory_iterator(folder, error)) {
      const fs::path name = child.path().filename();
      if (folder == written || !removed_.contains(absolute / name))
        fs::create_directory(merged / name, error);
    }
  }
  return merged;
}

fs::path Overlay::PrepareWrite(const fs::path& absolute, Contents contents) {
  fs::path written = Written(absolute);
  std::error_code error;
  // The program made its folders outside TensorFlow, where no recording sees it.
  fs::create_directories(written.parent_path(), error);
  if (contents == Contents::kKeep && !Exists(written)) {
    if (const auto real = Allowed(absolute))
      fs::copy(*real, written, fs::copy_options::none, error);
  }
  return written;
}

std::string Overlay::ForWriting(const char* path, Contents contents) {
  const Entry entry(*this);
  return PrepareWrite(Absolute(path), contents);
}

std::string Overlay::ForRemoving(const char* path) {
  const Entry entry(*this);
  const fs::path absolute = Absolute(path);
  const fs::path written = PrepareWrite(absolute, Contents::kKeep);
  removed_.insert(absolute);
  return written;
}

void Overlay::ChangeDirectory(const std::string& path) {
  const std::lock_guard lock(mutex_);
  confinement_.working_directory = path;
}

std::vector<ipc::FileNote> Overlay::TakeNotes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notes_, {});
}

}  // namespace tfreplay::worker
