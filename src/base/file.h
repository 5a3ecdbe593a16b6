// Reads and writes files. Access goes through two small interfaces, so that tests can truncate a
// file, flip its bits and fail its writes. Opening, reading and writing throw Error unless a
// comment says otherwise.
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

// A regular file, read at any offset. Its size is fixed when it is opened.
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

// A file that is only appended to. It is made readable by its owner alone, since tensors may be
// private data.
class OutputFile {
 public:
  // Unbuffered.
  static std::unique_ptr<OutputFile> Create(const fs::path& path, Overwrite overwrite);
  // For a long file that is written beside a busy program; see UncachedOutput.
  static std::unique_ptr<OutputFile> CreateUncached(const fs::path& path, Overwrite overwrite);

  virtual ~OutputFile() = default;
  virtual void Append(std::string_view bytes) = 0;
  // Makes all that was appended readable. An uncached file only begins to, and needs AwaitFlushed.
  virtual void Flush() {}
  virtual void AwaitFlushed() {}
};

// A file that appears under its name only once it is whole, so a failure leaves an earlier file
// intact. Until then it has no name at all, if the file system allows that, so a kill leaves
// nothing behind.
//
// Call Create once, write and flush its result, and then call Commit. Without Commit the destructor
// discards the file.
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

// Throws Error if `path` is a folder, or is a file that `overwrite` does not allow replacing.
void CheckOverwrite(const fs::path& path, Overwrite overwrite);

std::string ReadFile(const fs::path& path);
void WriteFile(const fs::path& path, std::string_view bytes, Overwrite overwrite);

// Whether writing one would replace the other. Neither need exist yet.
bool IsSameFile(const fs::path& a, const fs::path& b);

// Whether `path` is `folder` or lies below it. Both must be absolute and normal.
bool IsWithin(std::string_view path, std::string_view folder);

// Resolved by name alone, so ".." stops at the root, and no link is followed.
fs::path AbsoluteByName(const fs::path& working_directory, const fs::path& path);

// A folder's entries, sorted. There are none if the folder cannot be read.
std::vector<fs::path> Children(const fs::path& folder);

// Empty if it has been deleted.
std::string WorkingDirectory();

// Whether `path` is a system file that TensorFlow or its drivers read to learn about the machine.
// Such files hold none of the user's data.
bool DescribesMachine(std::string_view path);

// The flags for open() that a mode for fopen() amounts to.
int OpenFlagsOf(const char* mode);

// Opens a file for reading. The result is empty if that fails, or if the file is a pipe or a
// device, which might never end.
Descriptor OpenRegularFile(const fs::path& path);

int64_t ModifiedNs(const struct stat& info);

}  // namespace tfreplay
