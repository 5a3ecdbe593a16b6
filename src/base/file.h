// Files, behind two small interfaces so that tests can cut, flip and fail them.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace tfreplay {

namespace fs = std::filesystem;

class InputFile {
 public:
  static std::unique_ptr<InputFile> Open(const fs::path& path);
  // `name` is for messages.
  static std::unique_ptr<InputFile> Adopt(Descriptor file, std::string name);

  virtual ~InputFile() = default;
  [[nodiscard]] virtual uint64_t size() const = 0;
  // Throws Error unless all `count` bytes are there.
  virtual void ReadInto(uint64_t offset, char* out, size_t count) const = 0;

  // Stops at the end of the file.
  [[nodiscard]] std::string Read(uint64_t offset, size_t count) const;
};

enum class Overwrite { kRefuse, kAllow };

// Readable by its owner alone: tensors are somebody's data.
class OutputFile {
 public:
  // Unbuffered.
  static std::unique_ptr<OutputFile> Create(const fs::path& path, Overwrite overwrite);
  // For a long file that is written beside a busy program; see UncachedOutput.
  static std::unique_ptr<OutputFile> CreateUncached(const fs::path& path, Overwrite overwrite);

  virtual ~OutputFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  // Makes all that was appended readable.
  virtual void Flush() {}
};

// A file that appears under its name only once it is whole, so a failure costs no earlier file.
// Until then it has no name at all, if the file system allows that, so a kill leaves nothing.
class StagedFile {
 public:
  StagedFile(fs::path path, Overwrite overwrite);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  std::unique_ptr<OutputFile> Create();
  void Commit();

 private:
  fs::path path_;
  fs::path staged_;  // Empty for a device or a pipe, which is written in place.
  Descriptor nameless_;
};

// Throws Error if writing `path` would replace a file without leave.
void CheckOverwrite(const fs::path& path, Overwrite overwrite);

std::string ReadFile(const fs::path& path);
void WriteFile(const fs::path& path, std::string_view bytes, Overwrite overwrite);

// Whether writing one would replace the other. Neither need exist yet.
bool IsSameFile(const fs::path& a, const fs::path& b);

// Whether `path` is `folder` or lies below it. Both must be absolute and normal.
bool IsWithin(std::string_view path, std::string_view folder);

// Resolved by name alone, so ".." stops at the root, and no link is followed.
fs::path AbsoluteByName(const fs::path& working_directory, const fs::path& path);

// Sorted. None if the folder cannot be read.
std::vector<fs::path> Children(const fs::path& folder);

// Empty if it has been deleted.
std::string WorkingDirectory();

// What TensorFlow and its drivers read for themselves. These hold none of the user's data.
bool DescribesMachine(std::string_view path);

// The flags for open() that a mode for fopen() amounts to.
int OpenFlagsOf(const char* mode);

// For reading. Empty if it cannot be opened, or is a pipe or a device, which might never end.
Descriptor OpenRegularFile(const fs::path& path);

int64_t ModifiedNs(const struct stat& info);

}  // namespace tfreplay
