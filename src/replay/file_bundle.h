// Lays out a recording's files in the scratch folder, where the workers' overlays find them. Each
// file appears as it was at the current point of the recording. A sight is one FileSeen event: what
// TensorFlow found at a path at one moment. Not thread-safe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "tfreplay/recording.h"

namespace tfreplay {

class FileBundle {
 public:
  explicit FileBundle(fs::path scratch) : scratch_(std::move(scratch)) {}

  // Takes each event of the first pass. Every path starts out as it was first seen, since a
  // dataset's threads may reach it sooner than they did in the program. Throws Error if the scratch
  // folder is full.
  void Survey(const Event& event);

  // Takes each sight of the second pass, in the recording's order.
  void Queue(FileSeen file) { queued_.push_back(std::move(file)); }
  [[nodiscard]] bool has_queued() const { return !queued_.empty() || !overdue_.empty(); }
  // Lays out the queued sights. It must come before the call during which they were recorded. If a
  // path changed during that call, its later sights wait for the next call.
  void ApplyQueued();

  // Returns the path's current sight, or null if TensorFlow had not accessed it.
  [[nodiscard]] const FileSeen* Find(const std::string& path) const;

  enum class Match { kSame, kDiffers, kNoHash };
  // Checks a real file against the hash of a kHashed one.
  Match Check(const FileSeen& file, const fs::path& real);

 private:
  // Sights that are laid out at one moment: the first of each path, or one that refines it.
  using Batch = std::map<std::string, FileSeen>;

  // Returns false, and does nothing, if the path has changed since its sight in the batch.
  bool Apply(const FileSeen& file, Batch& batch);
  // Returns the sights that must wait for a later batch.
  std::vector<FileSeen> ApplyTogether(std::vector<FileSeen> files);
  // Does to the replay's own files what the program did to the recorded ones between calls.
  void UpdateWritten(const FileSeen& file) const;
  void LayOutFile(const FileSeen& file) const;
  void LayOutFolder(const FileSeen& folder, const Batch& batch) const;
  [[nodiscard]] fs::path In(const char* tree, const std::string& path) const;
  [[nodiscard]] fs::path ContentOf(uint64_t file) const {
    return scratch_ / "contents" / std::to_string(file);
  }

  fs::path scratch_;
  std::map<std::string, FileSeen> current_;
  Batch first_sights_;
  std::vector<FileSeen> queued_;
  std::vector<FileSeen> overdue_;  // Later sights from the call before.
  std::map<uint64_t, Match> checked_;
};

}  // namespace tfreplay
