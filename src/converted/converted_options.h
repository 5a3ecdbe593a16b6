// What the user says about a converted model, and the settings of its runtime.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "core/runtime_values.h"

namespace tfreplay {

using SettingValues = std::map<std::string, std::string>;

struct ConvertedOptions {
  fs::path file;
  std::string signature;
  std::string runtime;  // As for FindModelRuntime.
  SettingValues settings;
  // Each is one of TensorFlow's inputs or outputs, and the file's.
  std::vector<std::pair<std::string, std::string>> map;
  // For a file in reduced precision.
  std::optional<double> least_snr;
  std::optional<double> most_changed;
  bool runs_tensorflow = false;  // Even if the source has its results.
};

// The defaults are the runtimes' own.
struct ModelSettings {
  // From the plainest to the fastest, which is the default.
  static const std::vector<std::string>& LevelsOf(Product product);
  static const char* LevelKeyOf(Product product);

  // Throws Error, which names `flag`.
  static ModelSettings Parse(Product product, const SettingValues& values,
                             const std::string& flag = "--set");

  int level = 0;    // Its place in LevelsOf.
  int threads = 0;  // 0 leaves it to the runtime.
};

}  // namespace tfreplay
