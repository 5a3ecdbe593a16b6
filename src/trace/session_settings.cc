#include "trace/session_settings.h"

#include <fmt/core.h>
#include <cstdlib>
#include <map>
#include "base/file.h"
#include "base/text.h"
#include "trace/settings_file.h"

namespace tfreplay {
namespace {

template <typename Value>
const char* Expectation() {
  if (std::is_same_v<Value, bool>) return "true or false";
  return std::is_same_v<Value, int> ? "a whole number" : "text in quotes";
}

std::string Capitals(std::string text) {
  for (char& c : text) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return text;
}

template <typename Value>
std::optional<Value> ParseValue(const std::string& text) {
  if constexpr (std::is_same_v<Value, bool>) {
    static const std::map<std::string, bool> kWords = {
        {"TRUE", true},   {"1", true},  {"ON", true},   {"YES", true},
        {"FALSE", false}, {"0", false}, {"OFF", false}, {"NO", false}};
    const auto word = kWords.find(Capitals(text));
    return word != kWords.end() ? std::optional(word->second) : std::nullopt;
  } else if constexpr (std::is_same_v<Value, int>) {
    return ParseNumber<int>(text);
  } else {
    return text;
  }
}

void ReadEnvironment(SessionSettings& settings) {
  ForEachSetting(settings, []<typename Value>(const std::string& key, std::optional<Value>& value) {
    const std::string name = "TFREPLAY_" + Capitals(key);
    const char* text = std::getenv(name.c_str());
    if (value || text == nullptr || *text == '\0') return;
    value = ParseValue<Value>(text);
    if (!value)
      throw Error(fmt::format("{}={} is not valid; write {}", name, text, Expectation<Value>()));
  });
}

std::optional<fs::path> FindFile() {
  if (const char* named = std::getenv("TFREPLAY_CONFIG"); named != nullptr && *named != '\0')
    return fs::absolute(named);
  std::error_code ignored;
  for (fs::path folder = WorkingDirectory();; folder = folder.parent_path()) {
    if (fs::path path = folder / "tfreplay.toml"; fs::exists(path, ignored)) return path;
    if (!folder.has_relative_path()) return std::nullopt;
  }
}

void ReadSettingsFile(const fs::path& path, SessionSettings& settings) {
  const toml::table table = ParseSettingsFile(path);
  const bool has_folder = settings.output_directory.has_value();
  ForEachSetting(settings,
                 [&]<typename Value>(const std::string& key, std::optional<Value>& value) {
                   const toml::node* node = table.get(key);
                   if (node == nullptr) return;
                   const auto written = node->value<Value>();
                   if (!written || node->is_boolean() != std::is_same_v<Value, bool>)
                     throw ErrorInSettings(path, node->source(),
                                           fmt::format("{} must be {}", key, Expectation<Value>()));
                   if (!value) value = written;
                 });
  if (!has_folder && settings.output_directory)
    settings.output_directory = path.parent_path() / *settings.output_directory;
}

}  // namespace

SessionSettings CompleteSettings(SessionSettings settings) {
  ReadEnvironment(settings);
  if (const auto path = FindFile()) ReadSettingsFile(*path, settings);
  return settings;
}

}  // namespace tfreplay
