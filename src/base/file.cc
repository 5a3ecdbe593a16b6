#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "base/descriptor.h"
#include "tfreplay/status.h"

#include "base/uncached_output.h"

namespace tfreplay {
namespace {

class DiskInput : public InputFile {
 public:
  DiskInput(Descriptor file, std::string name) : name_(std::move(name)), fd_(std::move(file)) {
    struct stat info {};
    if (!fd_ || fstat(fd_.get(), &info) != 0) ThrowSystemError("cannot read " + name_);
    if (S_ISDIR(info.st_mode)) throw Error(name_ + " is a folder; name a file");
    if (!S_ISREG(info.st_mode)) throw Error(name_ + " is a pipe or a device; save it to a file");
    size_ = info.st_size;
  }

  [[nodiscard]] uint64_t size() const override { return size_; }

  void ReadInto(uint64_t offset, char* out, size_t count) const override {
    while (count > 0) {
      const ssize_t got =
          TEMP_FAILURE_RETRY(pread(fd_.get(), out, count, static_cast<off_t>(offset)));
      if (got < 0) ThrowSystemError("cannot read " + name_);
      if (got == 0) throw Error(name_ + " became shorter while it was being read");
      out += got;
      offset += got;
      count -= got;
    }
  }

 private:
  std::string name_;
  Descriptor fd_;
  uint64_t size_ = 0;
};

Descriptor OpenForWriting(const fs::path& path, const std::string& name, int flags) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600));
  if (!file) ThrowSystemError("cannot write " + name);
  struct stat info {};
  if (fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode)) fchmod(file.get(), 0600);
  return file;
}

class DiskOutput : public OutputFile {
 public:
  DiskOutput(Descriptor file, std::string name) : name_(std::move(name)), fd_(std::move(file)) {}

  void Append(std::string_view bytes) override {
    if (!WriteAll(fd_.get(), bytes)) ThrowSystemError("cannot write " + name_);
  }

 private:
  std::string name_;
  Descriptor fd_;
};

std::string LinkTo(const Descriptor& file) { return "/proc/self/fd/" + std::to_string(file.get()); }

bool IsDeviceOrPipe(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored);
}

}  // namespace

std::unique_ptr<InputFile> InputFile::Open(const fs::path& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  return Adopt(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), path);
}

std::unique_ptr<InputFile> InputFile::Adopt(Descriptor file, std::string name) {
  return std::make_unique<DiskInput>(std::move(file), std::move(name));
}

std::string InputFile::Read(uint64_t offset, size_t count) const {
  std::string bytes(offset < size() ? std::min<uint64_t>(count, size() - offset) : 0, '\0');
  ReadInto(offset, bytes.data(), bytes.size());
  return bytes;
}

std::unique_ptr<OutputFile> OutputFile::Create(const fs::path& path, Overwrite overwrite) {
  CheckOverwrite(path, overwrite);
  const bool may_exist = overwrite == Overwrite::kAllow || IsDeviceOrPipe(path);
  return std::make_unique<DiskOutput>(OpenForWriting(path, path, may_exist ? O_TRUNC : O_EXCL),
                                      path);
}

std::unique_ptr<OutputFile> OutputFile::CreateUncached(const fs::path& path, Overwrite overwrite) {
  if (IsDeviceOrPipe(path)) return Create(path, overwrite);
  CheckOverwrite(path, overwrite);
  return std::make_unique<UncachedOutput>(
      OpenForWriting(path, path, overwrite == Overwrite::kAllow ? O_TRUNC : O_EXCL), path);
}

StagedFile::StagedFile(fs::path path, Overwrite overwrite) : path_(std::move(path)) {
  CheckOverwrite(path_, overwrite);
  std::error_code ignored;
  // For a symbolic link we replace the file that it points at. Links such as /dev/stdout lead to a
  // file that is already open, so those are written in place.
  if (fs::is_symlink(path_, ignored) && fs::is_regular_file(path_, ignored) &&
      !IsWithin(path_.native(), "/dev") && !IsWithin(path_.native(), "/proc"))
    path_ = fs::canonical(path_);
  if (!IsDeviceOrPipe(path_) && !fs::is_symlink(path_, ignored)) {
    staged_ = path_.parent_path() / (".tfreplay-" + std::to_string(getpid()) + "-" +
                                     std::to_string(reinterpret_cast<uintptr_t>(this)));
  }
}

StagedFile::~StagedFile() {
  if (!staged_.empty()) unlink(staged_.c_str());
}

std::unique_ptr<OutputFile> StagedFile::Create() {
  if (staged_.empty()) return OutputFile::Create(path_, Overwrite::kAllow);
  nameless_ = Descriptor(
      open((staged_.parent_path() / ".").c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600));
  if (nameless_ && access(LinkTo(nameless_).c_str(), F_OK) != 0) nameless_ = {};
  if (!nameless_)
    return std::make_unique<DiskOutput>(OpenForWriting(staged_, path_, O_EXCL), path_);
  return std::make_unique<DiskOutput>(Descriptor(fcntl(nameless_.get(), F_DUPFD_CLOEXEC, 0)),
                                      path_);
}

void StagedFile::Commit() {
  if (staged_.empty()) return;
  const auto link_as = [&](const fs::path& name) {
    return linkat(AT_FDCWD, LinkTo(nameless_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) ==
           0;
  };
  const auto replace = [&] { return rename(staged_.c_str(), path_.c_str()) == 0; };
  // Network file systems have no nameless files, and may report a full disk only at a sync.
  const auto sync = [&] {
    return fdatasync(OpenRegularFile(staged_).get()) == 0 || errno == EINVAL;
  };
  // linkat() cannot replace a file. If one exists, we link under the staged name and rename that.
  const bool is_in_place =
      nameless_ ? link_as(path_) || (link_as(staged_) && replace()) : sync() && replace();
  if (!is_in_place) ThrowSystemError("cannot write " + path_.string());
  staged_.clear();
  nameless_ = {};
}

void CheckOverwrite(const fs::path& path, Overwrite overwrite) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw Error(path.string() + " is a folder; name a file");
  if (overwrite == Overwrite::kRefuse && fs::exists(fs::symlink_status(path, ignored)) &&
      !IsDeviceOrPipe(path)) {
    throw Error(path.string() + " exists; choose another name, or pass --force to overwrite it");
  }
}

std::string ReadFile(const fs::path& path) {
  const auto file = InputFile::Open(path);
  return file->Read(0, file->size());
}

void WriteFile(const fs::path& path, std::string_view bytes, Overwrite overwrite) {
  StagedFile file(path, overwrite);
  file.Create()->Append(bytes);
  file.Commit();
}

bool IsSameFile(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  const auto real = [&](const fs::path& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return !IsDeviceOrPipe(a) &&
         (fs::equivalent(a, b, ignored) || (!real(a).empty() && real(a) == real(b)));
}

bool IsWithin(std::string_view path, std::string_view folder) {
  if (folder.ends_with('/')) folder.remove_suffix(1);
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

fs::path AbsoluteByName(const fs::path& working_directory, const fs::path& path) {
  fs::path absolute = (fs::path("/") / working_directory / path).lexically_normal();
  return absolute.has_filename() ? absolute : absolute.parent_path();
}

std::vector<fs::path> Children(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> children(fs::directory_iterator(folder, ignored), {});
  std::ranges::sort(children);
  return children;
}

std::string WorkingDirectory() {
  std::array<char, PATH_MAX> path;
  return getcwd(path.data(), path.size()) != nullptr ? path.data() : "";
}

bool DescribesMachine(std::string_view path) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"/sys/", "/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/proc/sys/vm/",
       "/proc/driver/nvidia", "/proc/modules", "/proc/devices", "/proc/self/maps",
       "/proc/self/cmdline", "/proc/self/cgroup", "/proc/self/stat", "/proc/self/auxv",
       "/dev/urandom", "/dev/random", "/usr/share/zoneinfo/", "/etc/localtime", "/usr/local/cuda"});
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return path.starts_with(prefix); });
}

int OpenFlagsOf(const char* mode) {
  if (*mode == 'w') return O_WRONLY | O_TRUNC;
  return *mode == 'r' && std::strchr(mode, '+') == nullptr ? O_RDONLY : O_RDWR;
}

Descriptor OpenRegularFile(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat info {};
  return file && fstat(file.get(), &info) == 0 && S_ISREG(info.st_mode) ? std::move(file)
                                                                        : Descriptor();
}

int64_t ModifiedNs(const struct stat& info) {
  return info.st_mtim.tv_sec * 1'000'000'000 + info.st_mtim.tv_nsec;
}

}  // namespace tfreplay
