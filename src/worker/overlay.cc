#include "worker/overlay.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "base/descriptor.h"
#include "core/gpu_files.h"
#include "core/op_names.h"
#include "core/scratch_trees.h"

namespace tfreplay::worker {
namespace {

std::atomic<Overlay*> active{nullptr};
thread_local bool inside = false;

bool IsUsableDevice(std::string_view path) { return path == "/dev/null" || IsGpuDevice(path); }

// XLA looks for such a folder in several places, and then for its bitcode in the first that is
// there.
bool IsCompilerFolder(const fs::path& path) {
  return path.native().ends_with("/nvvm/libdevice") || path.native().ends_with("/amdgcn/bitcode");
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
  // By name alone, so that ".." cannot climb out of the scratch folder.
  return AbsoluteByName(confinement_.working_directory, path);
}

fs::path Overlay::Written(const fs::path& absolute) const {
  if (IsWithin(absolute.native(), confinement_.scratch) || IsUsableDevice(absolute.native()))
    return absolute;
  return fs::path(confinement_.scratch) / kWrittenTree / absolute.relative_path();
}

std::optional<fs::path> Overlay::Recorded(const char* tree, const fs::path& absolute) const {
  fs::path recorded = fs::path(confinement_.scratch) / tree / absolute.relative_path();
  return !removed_.contains(absolute) && Exists(recorded) ? std::optional(recorded) : std::nullopt;
}

bool Overlay::IsInstalledCompilerPart(const fs::path& real) const {
  return (IsCompilerFolder(real) || real.extension() == ".bc" ||
          IsOneOf(real.filename().native(), {"ptxas", "nvlink", "fatbinary", "ld.lld"})) &&
         std::ranges::any_of(confinement_.installation, [&](const std::string& folder) {
           return IsWithin(real.native(), folder);
         });
}

std::optional<fs::path> Overlay::Allowed(const fs::path& absolute) const {
  if (removed_.contains(absolute)) return std::nullopt;
  if (DescribesMachine(absolute.native())) return absolute;
  std::error_code error;
  fs::path real = fs::weakly_canonical(absolute, error);  // A link counts as what it points at.
  const auto holds_it = [&](const std::string& folder) { return IsWithin(real.native(), folder); };
  if (!error &&
      (std::ranges::any_of(confinement_.readable, holds_it) || IsInstalledCompilerPart(real))) {
    return real;
  }
  return std::nullopt;
}

void Overlay::Note(FileNote note) {
  // Of each kind, so that many files that were read do not hide one that was refused.
  constexpr ptrdiff_t kMostNotes = 256;
  if (std::ranges::count(notes_, note.kind, &FileNote::kind) < kMostNotes &&
      std::ranges::count(notes_, note) == 0)
    notes_.push_back(std::move(note));
}

void Overlay::NoteAllowed(const fs::path& absolute, const fs::path& real,
                          std::optional<FileNote::Kind> kind_if_there) {
  if (DescribesMachine(real.native()) || IsInstalledCompilerPart(real)) return;
  struct stat info {};
  if (stat(real.c_str(), &info) != 0) {
    Note({FileNote::Kind::kMissing, real, 0, absolute});
  } else if (kind_if_there) {
    Note({*kind_if_there, real, ModifiedNs(info), absolute});
  }
}

void Overlay::Refuse(const fs::path& absolute, FileNote::Kind kind) {
  if (removed_.contains(absolute)) return;
  // Name the file behind a link, since that is what the user would have to allow.
  std::error_code error;
  const fs::path real = fs::weakly_canonical(absolute, error);
  // TensorFlow looks at its own process, and for optional kernels beside the executable.
  const fs::path executable = fs::read_symlink("/proc/self/exe", error);
  // XLA tries several folders for its parts, and the recorded ones need not be on this machine.
  if ((kind == FileNote::Kind::kRefusedProbe && IsCompilerFolder(absolute)) ||
      IsWithin(real.native(), "/proc") ||
      IsWithin(real.native(), executable.parent_path().native()))
    return;
  Note({kind, real.empty() ? absolute : real, 0, absolute});
}

std::optional<std::string> Overlay::ForReading(const char* path, Reading reading) {
  const Entry entry(*this);
  if (*path == '\0') return std::nullopt;
  const bool opens = reading == Reading::kOpen;
  const fs::path absolute = Absolute(path);
  if (fs::path written = Written(absolute); Exists(written)) return written;
  if (auto bundled = Recorded(kBundledTree, absolute)) return bundled;

  auto real = Allowed(absolute);
  // XLA would settle for an empty stand-in, and look no further.
  auto stand_in =
      opens || IsCompilerFolder(absolute) ? std::nullopt : Recorded(kSeenTree, absolute);
  if (stand_in && (!real || !Exists(*real))) return stand_in;
  if (real) {
    NoteAllowed(absolute, *real, opens ? std::optional(FileNote::Kind::kRead) : std::nullopt);
  } else {
    Refuse(absolute, opens ? FileNote::Kind::kRefusedFile : FileNote::Kind::kRefusedProbe);
  }
  return real;
}

std::optional<std::string> Overlay::ForListing(const char* path) {
  const Entry entry(*this);
  const fs::path absolute = Absolute(path);
  const fs::path written = Written(absolute);
  auto real = Recorded(kSeenTree, absolute);
  if (!real) {
    real = Allowed(absolute);
    if (!real)
      Refuse(absolute,
             Exists(written) ? FileNote::Kind::kRefusedProbe : FileNote::Kind::kRefusedFolder);
    if (real && (Exists(*real) || !Exists(written)))
      NoteAllowed(absolute, *real, FileNote::Kind::kListed);
  }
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
    auto real = Recorded(kBundledTree, absolute);
    if (!real) real = Allowed(absolute);
    if (real) fs::copy(*real, written, fs::copy_options::none, error);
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
  // A file that was never read has no content here. If it is read after a move, that is bundled.
  if (const auto stand_in = Recorded(kSeenTree, absolute); stand_in && !Exists(written)) {
    std::error_code ignored;
    fs::copy(*stand_in, written, fs::copy_options::none, ignored);
  }
  removed_.insert(absolute);
  return written;
}

void Overlay::NoteOtherFileSystem(std::string_view path) {
  const Entry entry(*this);
  Note({FileNote::Kind::kOtherFileSystem, std::string(path)});
}

void Overlay::ChangeDirectory(const std::string& path) {
  const std::lock_guard lock(mutex_);
  confinement_.working_directory = path;
}

std::vector<FileNote> Overlay::TakeNotes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notes_, {});
}

}  // namespace tfreplay::worker
