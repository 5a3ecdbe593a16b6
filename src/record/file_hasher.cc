#include "record/file_hasher.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "format/file_hash.h"

namespace tfreplay {

void FileHasher::Add(const FileSeen& file, int64_t modified_ns) {
  // An open file outlasts its deletion, but descriptors are few.
  constexpr size_t kMostOpen = 64;
  waiting_.push_back({file.id, file.path, file.size, modified_ns,
                      waiting_.size() < kMostOpen ? OpenRegularFile(file.path) : Descriptor()});
}

std::vector<FileContent> FileHasher::Hash(std::vector<Job> jobs) {
  std::vector<FileContent> hashes;
  for (Job& job : jobs) {
    const Descriptor file = job.opened ? std::move(job.opened) : OpenRegularFile(job.path);
    auto hash = HashOfFile(file.get());
    struct stat info {};
    if (hash && fstat(file.get(), &info) == 0 && static_cast<uint64_t>(info.st_size) == job.size &&
        ModifiedNs(info) == job.modified_ns) {
      hashes.push_back({job.id, Bytes::Own(std::move(*hash))});
    }
  }
  return hashes;
}

std::vector<FileContent> FileHasher::TakeFinished(Wait wait) {
  std::vector<FileContent> hashes;
  if (running_.valid() && (wait == Wait::kForAll ||
                           running_.wait_for(std::chrono::seconds(0)) == std::future_status::ready))
    hashes = running_.get();
  if (running_.valid() || waiting_.empty()) return hashes;
  running_ = std::async(std::launch::async, Hash, std::exchange(waiting_, {}));
  if (wait == Wait::kForAll) std::ranges::move(running_.get(), std::back_inserter(hashes));
  return hashes;
}

}  // namespace tfreplay
