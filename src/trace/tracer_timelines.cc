#include "trace/tracer_timelines.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/descriptor.h"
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

// Absolute, since the program may change its working folder.
fs::path PathFor(const TracerOptions& options) {
  const std::string& name = options.output_file_name;
  if (name.empty() || name.find_first_of({'/', '\0'}) != std::string::npos)
    throw Error("output_file_name must be a name without folders; put those in output_directory");
  return MakeFolder(fs::current_path() / options.output_directory) /
         (name.ends_with(".json") ? name : name + ".json");
}

}  // namespace

TracerTimelines::TracerTimelines(const TracerOptions& options)
    : warn_(options.warn ? options.warn : WarnOnStandardError),
      writer_({.path = PathFor(options),
               .overwrite = Overwrite::kAllow,
               .files = options.each_time ? TimelineOptions::Files::kFirstFree
                                          : TimelineOptions::Files::kLatestCall,
               .on_failure = [this](const std::string& text) { failure_ = text; }}) {
  if (options.each_time)
    warn_(fmt::format("each run writes a trace to {}, which can fill the disk",
                      PathFor(options).parent_path().native()));
}

std::optional<fs::path> TracerTimelines::Write(CallSpan span, std::string_view run_metadata) {
  std::unique_lock lock(mutex_);
  span.id = CallId{++runs_};
  std::optional<fs::path> file = writer_.Add(run_metadata, span);
  const std::string failure = std::exchange(failure_, {});
  lock.unlock();
  if (!failure.empty()) warn_("a trace was lost: " + failure);
  return file;
}

}  // namespace tfreplay
