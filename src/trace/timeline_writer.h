// All timeline files go through a TimelineWriter. `trace`, `record --trace` and TracerSession hand
// it their calls, and differ only in their options. ChromeTrace writes the format.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trace/chrome_trace.h"

namespace tfreplay {

struct TimelineOptions {
  enum class Files {
    kOneForAll,   // It appears at Finish, if any call was added or `keeps_empty`.
    kLatestCall,  // Each call replaces the one before.
    kNumbered,    // NAME_0.json, NAME_1.json and so on, one for each call.
    kFirstFree,   // Likewise, passing over the numbers that other writers have taken.
  };

  fs::path path;
  Overwrite overwrite = Overwrite::kRefuse;
  Files files = Files::kOneForAll;
  TraceDetail detail;
  bool keeps_empty = false;
  // If set, a failure after the start goes here and is not thrown, so that it cannot harm the
  // program that is traced. It is told of the first in a row of failures.
  std::function<void(const std::string&)> on_failure;
};

// Memory is proportional to the largest call. Not thread-safe.
class TimelineWriter {
 public:
  // Throws Error if the files for that many calls would overwrite others and that is not allowed,
  // or if a kOneForAll file or the first kNumbered file cannot be made.
  explicit TimelineWriter(TimelineOptions options, uint64_t expected_calls = 1);

  // `run_metadata` is a serialised RunMetadata. Each returns the file that has the call, or nothing
  // if it was lost. A failure loses a kOneForAll file for good.
  std::optional<fs::path> Add(std::string_view run_metadata, const CallSpan& span);
  std::optional<fs::path> Add(const StepTrace& step, const std::optional<CallSpan>& span);
  // Returns false if a kOneForAll file was lost.
  bool Finish();

  // Runs work that the timeline needs, and treats its failure as a failure to write. Returns
  // whether it succeeded.
  bool Attempt(const std::function<void()>& action);

  // How many have been added, and not lost.
  [[nodiscard]] uint64_t calls() const { return calls_; }
  [[nodiscard]] uint64_t ops() const { return ops_; }

 private:
  [[nodiscard]] bool is_lost() const;
  void OpenNext();
  void Write(const StepTrace& step, const std::optional<CallSpan>& span);

  const TimelineOptions options_;
  std::optional<ChromeTrace> file_;
  fs::path path_;              // Of the latest file.
  bool has_reserved_ = false;  // Whether `path_` is an empty file that only holds its number.
  uint64_t next_number_ = 0;
  uint64_t calls_ = 0;
  uint64_t ops_ = 0;
  bool is_failing_ = false;
};

// "name.json" and 3 give "name_3.json".
fs::path NumberedPath(const fs::path& path, uint64_t number);

}  // namespace tfreplay
