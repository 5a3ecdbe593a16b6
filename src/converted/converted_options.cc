#include "converted/converted_options.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tfreplay {

const std::vector<std::string>& ModelSettings::LevelsOf(Product product) {
  static const std::vector<std::string> kKernels = {"reference", "builtin", "xnnpack"};
  static const std::vector<std::string> kOptimizations = {"off", "basic", "extended", "all"};
  return product == Product::kLiteRt ? kKernels : kOptimizations;
}

const char* ModelSettings::LevelKeyOf(Product product) {
  return product == Product::kLiteRt ? "kernels" : "optimization";
}

ModelSettings ModelSettings::Parse(Product product, const SettingValues& values,
                                   const std::string& flag) {
  constexpr int kMostThreads = 1024;
  const std::vector<std::string>& levels = LevelsOf(product);
  ModelSettings settings{.level = static_cast<int>(levels.size()) - 1};
  for (const auto& [key, value] : values) {
    if (key == "threads") {
      settings.threads = ParseNumber<int>(value).value_or(-1);
      if (settings.threads < 0 || settings.threads > kMostThreads)
        throw Error(fmt::format("{} threads={}: write a whole number from 0 to {}", flag, value,
                                kMostThreads));
    } else if (key == LevelKeyOf(product)) {
      settings.level = static_cast<int>(std::ranges::find(levels, value) - levels.begin());
      if (settings.level == std::ssize(levels))
        throw Error(fmt::format("{} {}={}: write one of {}", flag, key, value, Join(levels, ", ")));
    } else {
      throw Error(fmt::format(
          "{} {} is not a setting of {}, which has {} and threads; TensorFlow's go in --base-set",
          flag, key, ProductName(product), LevelKeyOf(product)));
    }
  }
  return settings;
}

}  // namespace tfreplay
