// Makes a digest of all the elements that one op writes to files: Dataset.save, or
// DatasetToTFRecord. If two such ops run at once, their digests are mixed, and match no others.
#pragma once

#include <atomic>
#include <mutex>

#include "core/digest.h"

namespace tfreplay::abi {

// Thread-safe.
class WrittenElements {
 public:
  // Dataset.save turns its tensors into records too, on threads of its own and in no fixed order.
  enum class Form { kNone, kTensors, kRecords };

  void Start(Form form) {
    const std::lock_guard lock(mutex_);
    digest_ = {};
    form_ = form;
  }

  [[nodiscard]] bool Takes(Form form) const { return form_ == form; }

  template <typename Part>
  void Add(const Part& part) {
    const std::lock_guard lock(mutex_);
    digest_.Add(part);
  }

  std::string Finish() {
    const std::lock_guard lock(mutex_);
    form_ = Form::kNone;
    return digest_.text();
  }

 private:
  std::mutex mutex_;
  std::atomic<Form> form_{Form::kNone};
  Digest digest_;
};

}  // namespace tfreplay::abi
