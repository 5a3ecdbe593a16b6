// A recording names the Python packages that built its graphs, and the libraries that gave its
// custom ops. This finds their counterparts in another environment.
#pragma once

#include "base/file.h"
#include "tfreplay/replay.h"

namespace tfreplay {

// Gathers the libraries whose ops a source uses. Not thread-safe.
class UsedLibraries {
 public:
  void Note(const Event& event);
  // A recording that does not list a library's ops may have used any of them.
  [[nodiscard]] std::vector<std::string> Paths() const;

 private:
  std::map<std::string, std::vector<std::string>> ops_;  // By library.
  std::set<std::string> used_ops_;
};

// Sets the setup's libraries to `given`, unless it has its own, and adds its environment's build of
// each library that the source used from an installed package. Throws Error if one is missing.
void AddPackageOps(Recording& source, const std::vector<fs::path>& given, Setup& setup);

// Adds to the result's setup differences and its notes, if the environment of `library` has other
// versions of the packages that the program loaded.
void ComparePackages(const fs::path& recorded_library,
                     const std::map<std::string, std::string>& packages, const fs::path& library,
                     ReplayResult& result);

// The version of the Keras that built the graphs. Empty if the program imported none.
std::string KerasVersionIn(const std::map<std::string, std::string>& packages);

}  // namespace tfreplay
