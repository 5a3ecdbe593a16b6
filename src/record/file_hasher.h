// Hashes the files that are too large to bundle, on a thread of its own, so that neither the
// program nor the collector waits for it.
#pragma once

#include <deque>
#include <future>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "tfreplay/recording.h"

namespace tfreplay {

// Only one thread may call it. Hashing starts in TakeFinished, so call that regularly.
class FileHasher {
 public:
  // A file that no longer has this size and time gets no hash.
  void Add(const FileSeen& file, int64_t modified_ns);

  enum class Wait { kNo, kForAll };
  std::vector<FileContent> TakeFinished(Wait wait);

 private:
  struct Job {
    uint64_t id;
    std::string path;
    uint64_t size;
    int64_t modified_ns;
    Descriptor opened;
  };

  static std::vector<FileContent> Hash(std::vector<Job> jobs);

  std::vector<Job> waiting_;
  std::future<std::vector<FileContent>> running_;
};

}  // namespace tfreplay
