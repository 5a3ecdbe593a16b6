#include "trace/timeline_writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/descriptor.h"

namespace tfreplay {
namespace {

using Files = TimelineOptions::Files;

// Making the file keeps other sessions and processes from taking its name.
bool Reserve(const fs::path& path) {
  if (Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) return true;
  if (errno != EEXIST) ThrowSystemError("cannot write " + path.string());
  return false;
}

}  // namespace

TimelineWriter::TimelineWriter(TimelineOptions options, uint64_t expected_calls)
    : options_(std::move(options)) {
  for (uint64_t number = 0; options_.files == Files::kNumbered && number < expected_calls; ++number)
    CheckOverwrite(NumberedPath(options_.path, number), options_.overwrite);
  if (options_.files == Files::kOneForAll || options_.files == Files::kNumbered) OpenNext();
}

bool TimelineWriter::is_lost() const { return is_failing_ && options_.files == Files::kOneForAll; }

void TimelineWriter::OpenNext() {
  const bool is_numbered = options_.files >= Files::kNumbered;
  do {
    path_ = is_numbered ? NumberedPath(options_.path, next_number_++) : options_.path;
  } while (options_.files == Files::kFirstFree && !Reserve(path_));
  has_reserved_ = options_.files == Files::kFirstFree;
  file_.emplace(path_, has_reserved_ ? Overwrite::kAllow : options_.overwrite, options_.detail);
}

void TimelineWriter::Write(const StepTrace& step, const std::optional<CallSpan>& span) {
  if (!file_) OpenNext();
  file_->Add(step, span);
  if (options_.files != Files::kOneForAll) {
    file_->Finish();
    file_.reset();
    has_reserved_ = false;
  }
  ++calls_;
  ops_ += step.ops().size();
}

std::optional<fs::path> TimelineWriter::Add(std::string_view run_metadata, const CallSpan& span) {
  const auto write = [&] { Write(StepTrace::Parse(run_metadata, options_.detail.needs()), span); };
  return Attempt(write) ? std::optional(path_) : std::nullopt;
}

std::optional<fs::path> TimelineWriter::Add(const StepTrace& step,
                                            const std::optional<CallSpan>& span) {
  return Attempt([&] { Write(step, span); }) ? std::optional(path_) : std::nullopt;
}

bool TimelineWriter::Finish() {
  const bool is_wanted =
      options_.files == Files::kOneForAll && (calls_ > 0 || options_.keeps_empty);
  const bool is_whole = !is_wanted || Attempt([&] { file_->Finish(); });
  file_.reset();
  return is_whole && !is_lost();
}

bool TimelineWriter::Attempt(const std::function<void()>& action) {
  if (is_lost()) return false;
  try {
    action();
    is_failing_ = false;
    return true;
  } catch (const std::exception& error) {
    file_.reset();
    if (std::exchange(has_reserved_, false)) unlink(path_.c_str());
    const bool was_failing = std::exchange(is_failing_, true);
    if (!options_.on_failure) throw;
    if (!was_failing) options_.on_failure(error.what());
    return false;
  }
}

fs::path NumberedPath(const fs::path& path, uint64_t number) {
  const fs::path name = path.extension() == ".json" ? path.stem() : path.filename();
  return path.parent_path() / fmt::format("{}_{}.json", name.native(), number);
}

}  // namespace tfreplay
