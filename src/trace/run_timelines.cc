#include "trace/run_timelines.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"

namespace tfreplay {
namespace {

fs::path MakeFolder(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder, error) && !fs::is_directory(folder, error))
    throw Error(folder.string() + " is a file; name a folder as output_directory");
  fs::create_directories(folder, error);
  if (error)
    throw Error(fmt::format("cannot make {}: {}; name another output_directory", folder.native(),
                            error.message()));
  return folder;
}

void WarnOnStandardError(const std::string& text) {
  WriteAll(STDERR_FILENO, "tfreplay: warning: " + Printable(text) + "\n");
}

}  // namespace

RunTimelines::RunTimelines(const TracerOptions& options)
    : each_time_(options.each_time), warn_(options.warn ? options.warn : WarnOnStandardError) {
  const std::string& name = options.output_file_name;
  if (name.empty() || name.find_first_of({'/', '\0'}) != std::string::npos)
    throw Error("output_file_name must be a name without folders; put those in output_directory");
  // Absolute, since the program may change its working folder.
  path_ = MakeFolder(fs::current_path() / options.output_directory) /
          (name.ends_with(".json") ? name : name + ".json");
  if (each_time_)
    warn_(fmt::format("each run writes a trace to {}, which can fill the disk",
                      path_.parent_path().native()));
}

std::optional<fs::path> RunTimelines::Write(CallSpan span, std::string_view run_metadata) {
  std::unique_lock lock(mutex_);
  span.id = CallId{++runs_};
  fs::path reserved;
  try {
    if (each_time_) reserved = Reserve();
    const fs::path& path = each_time_ ? reserved : path_;
    ChromeTrace trace(path, Overwrite::kAllow, {});
    trace.Add(StepTrace::Parse(run_metadata, StepTrace::Keep::kTimes), span);
    trace.Finish();
    is_failing_ = false;
    return path;
  } catch (const std::exception& error) {
    if (!reserved.empty()) unlink(reserved.c_str());
    if (std::exchange(is_failing_, true)) return std::nullopt;
    lock.unlock();
    warn_(std::string("a trace was lost: ") + error.what());
    return std::nullopt;
  }
}

// Making the file keeps other sessions and processes from taking its name.
fs::path RunTimelines::Reserve() {
  while (true) {
    fs::path path = NumberedPath(path_, next_number_++);
    if (Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) return path;
    if (errno != EEXIST) ThrowSystemError("cannot write " + path.string());
  }
}

}  // namespace tfreplay
