#include "source/source_search.h"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "format/block.h"
#include "format/open.h"
#include "format/tfrecord.h"
#include "model/model_file.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

struct FoundSources {
  std::vector<fs::path> sources;
  std::vector<std::string> passed_over;
};

bool IsModelsOwn(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = path.parent_path();
  return path.filename() != "assets.extra" &&
         (path.filename() == "assets" || path.filename() == "variables" ||
          path.extension() == ".pb" || path.extension() == ".pbtxt") &&
         (fs::exists(folder / "saved_model.pb", ignored) ||
          fs::exists(folder / "saved_model.pbtxt", ignored));
}

bool IsNamedAsRecording(const fs::path& path) {
  return path.extension() == ".tfreplay" || path.native().ends_with(".tfreplay.gz");
}

// Whether the file may be a log that is empty, is damaged at its start, or is still a Git LFS
// pointer.
bool MayBeBrokenLog(const fs::path& path, std::string_view start) {
  const fs::path extension = (path.extension() == ".gz" ? path.stem() : path).extension();
  const bool is_named_so = extension == ".log" || extension.native().starts_with(".tfrecord") ||
                           path.filename() == "tf_serving_warmup_requests";
  return start.starts_with("version https://git-lfs") ||
         (is_named_so && (start.size() < kTfRecordOverhead || start.find('\0') != start.npos));
}

bool IsSource(const fs::path& path) {
  if (IsNamedAsRecording(path)) return true;
  if (std::error_code ignored; fs::is_other(path, ignored)) return false;
  try {
    const std::string start = InputFile::Open(path)->Read(0, 64);
    if (start.starts_with(kDumpMagic)) return false;
    return MayBeBrokenLog(path, start) || (!start.empty() && HoldsCalls(path));
  } catch (const Error&) {
    return true;  // Its replay will say what is wrong.
  }
}

enum class Take { kAnySource, kNamedRecordings };

void Search(const fs::path& folder, Take take, std::set<fs::path>& seen, FoundSources& found) {
  if (!seen.insert(fs::canonical(folder)).second) return;  // Links may form a loop.
  std::vector<fs::path> children(fs::directory_iterator(folder), {});
  std::ranges::sort(children);
  for (const fs::path& child : children) {
    const bool is_aside = child.filename().native().starts_with('.') || IsModelsOwn(child);
    const Take here = is_aside ? Take::kNamedRecordings : take;
    if (fs::is_directory(child)) {
      if (child.filename() != ".git") Search(child, here, seen, found);
    } else if (here == Take::kAnySource ? IsSource(child) : IsNamedAsRecording(child)) {
      found.sources.push_back(child);
    } else if (here == Take::kAnySource && child.filename() != "tfreplay.toml") {
      found.passed_over.push_back(child);
    }
  }
}

FoundSources FindSources(const fs::path& folder) {
  FoundSources found;
  std::set<fs::path> seen;
  try {
    Search(folder, Take::kAnySource, seen, found);
  } catch (const fs::filesystem_error& error) {
    throw Error("cannot read " + error.path1().string() + ": " + error.code().message() +
                "; check its permissions, or move it out of the folder");
  }
  return found;
}

}  // namespace

bool IsFolderOfSources(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return false;
  const auto model = FindSavedModel(path);
  if (!model) return true;
  // Beside a model, only sources that are not its own warm-up requests make a folder of them.
  return model->parent_path() != path &&
         std::ranges::any_of(FindSources(path).sources, [](const fs::path& source) {
           return source.parent_path().filename() != "assets.extra";
         });
}

bool BelongsToSource(const fs::path& path, const fs::path& source) {
  if (IsSameFile(source, path)) return true;
  std::error_code ignored;
  const auto model = fs::is_directory(source, ignored) ? FindSavedModel(source) : source;
  if (!model || model->stem() != "saved_model" || !fs::exists(path, ignored)) return false;
  // The model's files may be links, and `path` may be one to them.
  for (fs::path part : {fs::absolute(path).lexically_normal(), fs::canonical(path, ignored)}) {
    for (; part.has_relative_path(); part = part.parent_path()) {
      if (IsModelsOwn(part) && IsSameFile(part.parent_path(), fs::absolute(*model).parent_path()))
        return true;
    }
  }
  return IsSameFile(*model, path);
}

std::vector<fs::path> ExpandFolders(const std::vector<std::string>& paths,
                                    const std::function<void(const std::string&)>& tell) {
  std::vector<fs::path> all;
  for (const std::string& path : paths) {
    if (access(path.c_str(), F_OK) != 0) ThrowSystemError("cannot read " + path);
    const FoundSources found = IsFolderOfSources(path) ? FindSources(path) : FoundSources{{path}};
    if (found.sources.empty())
      throw Error(path +
                  " is a folder with no recording, log or saved_model.pb; name a file or a "
                  "SavedModel's folder, or make a recording with `tfreplay record`");
    if (!found.passed_over.empty())
      tell("skipped files that are not recordings or logs: " + JoinSome(found.passed_over, 3));
    all.insert(all.end(), found.sources.begin(), found.sources.end());
  }
  return all;
}

}  // namespace tfreplay
