#include "cli/flag_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "format/open.h"
#include "source/source_search.h"
#include "tfreplay/status.h"

namespace tfreplay::cli {

uint64_t ParseCount(const std::string& flag, const std::string& text, uint64_t least) {
  const auto count = ParseNumber<uint64_t>(text);
  if (!count || *count < least)
    throw Error(
        fmt::format("{} {} is not valid; give a whole number from {} up", flag, text, least));
  return *count;
}

uint64_t ParseBytes(const std::string& flag, const std::string& text) {
  static const std::map<std::string, double> kUnits = {
      {"", 1},        {"K", 1e3},     {"M", 1e6},     {"G", 1e9},    {"T", 1e12},
      {"KI", 0x1p10}, {"MI", 0x1p20}, {"GI", 0x1p30}, {"TI", 0x1p40}};
  const size_t digits = std::min(text.find_first_not_of("0123456789.e"), text.size());
  std::string unit;
  for (const unsigned char c : text.substr(digits)) {
    if (c != ' ') unit += static_cast<char>(std::toupper(c));
  }
  if (unit.ends_with('B')) unit.pop_back();
  const auto amount = ParseNumber<double>(text.substr(0, digits));
  if (!amount || !kUnits.contains(unit))
    throw Error(flag + " " + text + " is not a valid size; write one such as 500MB or 2GiB");
  return static_cast<uint64_t>(std::min(*amount * kUnits.at(unit), 0x1p63));
}

double ParseAmount(const std::string& flag, const std::string& text) {
  const auto value = ParseNumber<double>(text);
  if (!value || !std::isfinite(*value) || *value < 0) {
    throw Error(flag + " " + text + " is not valid; give a number from 0 up, such as 30 or 1e-4");
  }
  return *value;
}

void CheckNotSource(const std::string& flag, const std::string& path, const std::string& source) {
  if (!path.empty() && BelongsToSource(path, source))
    throw Error(flag + " names the source itself; choose another name");
}

bool WouldReplaceCalls(const std::string& path) {
  std::error_code ignored;
  try {
    return fs::is_regular_file(path, ignored) && HoldsCalls(path);
  } catch (const Error&) {
    return false;  // It is empty or unreadable.
  }
}

}  // namespace tfreplay::cli
