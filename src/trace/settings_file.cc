#include "trace/settings_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "trace/session_settings.h"

namespace tfreplay {

Error ErrorInSettings(const fs::path& path, const toml::source_region& where,
                      std::string_view message) {
  return Error(fmt::format("{}, line {}: {}", path.native(), where.begin.line, message));
}

toml::table ParseSettingsFile(const fs::path& path) {
  toml::table table;
  try {
    table = toml::parse(ReadFile(path));
  } catch (const toml::parse_error& error) {
    throw ErrorInSettings(path, error.source(),
                          fmt::format("{}; correct it as TOML, in UTF-8", error.description()));
  }
  std::vector<std::string> keys = {"rtol", "atol", "accept", "tolerances"};
  SessionSettings unused;
  ForEachSetting(unused, [&](const std::string& key, const auto&) { keys.push_back(key); });
  for (const auto& [key, node] : table) {
    if (std::ranges::count(keys, key.str()) == 0)
      throw ErrorInSettings(
          path, key.source(),
          fmt::format("{} is not a setting{}", key.str(), Suggestion(key.str(), keys)));
  }
  return table;
}

}  // namespace tfreplay
