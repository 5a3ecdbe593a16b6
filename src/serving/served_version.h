// Finds the model and the version that answered a logged request, and the folder that holds them.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "base/file.h"

namespace tfreplay {
namespace tf {
class PredictionLog;
}

struct ServedVersion {
  std::string model;  // Empty if the log does not say.
  std::optional<int64_t> version;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const ServedVersion&) const = default;
  // "version 3 of ranker".
  [[nodiscard]] std::string ToString() const;
};

// A request often asks for the latest version, so the response's word counts first.
ServedVersion ServedVersionOf(const tf::PredictionLog& entry);

// `folder` is a SavedModel, which then stands for every version; or a model's folder of numbered
// versions; or a folder of such folders. `all` are the log's. Throws Error if the version is not
// there.
fs::path FolderOfVersion(const fs::path& folder, const ServedVersion& served,
                         const std::set<ServedVersion>& all);

}  // namespace tfreplay
