#include "tfdbg/dump_names.h"

#include <fmt/core.h>
#include <algorithm>
#include <utility>
#include "base/text.h"
#include "core/assertion.h"
#include "format/block.h"

namespace tfreplay {
namespace {

constexpr std::string_view kStandInMark = "-tfreplay-";
constexpr size_t kLongestPart = 160;  // With slot, op and time, a file's name stays under 255.
constexpr size_t kLongestPath = 1000;

bool IsLetterOrDigit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool IsPlain(char c) { return IsLetterOrDigit(c) || c == '_' || c == '-' || c == '.' || c == '>'; }

bool IsSafePart(const std::string& part) {
  return !part.empty() && part.size() <= kLongestPart && part != "." && part != ".." &&
         !part.starts_with(kDumpPrefix) && std::ranges::all_of(part, IsPlain);
}

std::string StandIn(std::string_view text) {
  std::string word =
      "x" + std::string(text.substr(text.size() - std::min<size_t>(text.size(), 80)));
  std::ranges::replace_if(
      word, [](char c) { return !IsLetterOrDigit(c); }, '_');
  return fmt::format("{}{}{:016x}", word, kStandInMark, ContentHash::Of(text).low);
}

// Takes what follows the last `separator`. Nothing if there is none.
std::optional<std::string_view> TakeLast(char separator, std::string_view& text) {
  const size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return std::nullopt;
  return std::exchange(text, text.substr(0, at)).substr(at + 1);
}

}  // namespace

std::string SafeNodeName(std::string_view node) {
  const bool is_safe = !node.empty() && node.size() <= kLongestPath && !node.ends_with('/') &&
                       !IsStandInName(node) && std::ranges::all_of(Split(node, '/'), IsSafePart);
  return is_safe ? std::string(node) : StandIn(node);
}

bool IsStandInName(std::string_view node) {
  return node.find(kStandInMark) != std::string_view::npos;
}

std::optional<uint64_t> RunOfFolder(std::string_view folder) {
  if (!folder.starts_with(kRunPrefix)) return std::nullopt;
  return ParseNumber<uint64_t>(folder.substr(kRunPrefix.size()));
}

std::string FolderOfDevice(std::string_view device) {
  std::string name(device);
  std::ranges::replace(name, '/', ',');
  std::ranges::replace(name, ':', '_');
  const bool is_safe = name.size() <= kLongestPart &&
                       std::ranges::all_of(name, [](char c) { return IsPlain(c) || c == ','; });
  return std::string(kDevicePrefix) + (is_safe ? name : StandIn(device));
}

std::string DeviceOfFolder(std::string_view folder) {
  TFREPLAY_ASSERT(folder.starts_with(kDevicePrefix));
  std::vector<std::string> parts = Split(folder.substr(kDevicePrefix.size()), ',');
  for (std::string& part : parts) {
    // "job_my_ps" is "job:my_ps", and "device_XLA_CPU_0" is "device:XLA_CPU:0".
    if (const size_t first = part.find('_'); first != std::string::npos) part[first] = ':';
    if (const size_t last = part.rfind('_');
        part.starts_with("device:") && last != std::string::npos)
      part[last] = ':';
  }
  return Join(parts, "/");
}

std::string PathOfTensor(const WatchKey& key, int64_t time_us) {
  std::string op = key.debug_op.substr(0, 48);
  std::erase_if(op, [](char c) { return !IsLetterOrDigit(c); });
  return fmt::format("{}_{}_{}_{}", SafeNodeName(key.node), key.slot, op, time_us);
}

std::optional<DumpedName> ParseTensorPath(std::string_view path) {
  auto time = TakeLast('_', path);
  const auto op = TakeLast('_', path);
  const auto slot = ParseNumber<int32_t>(TakeLast('_', path).value_or(""));
  if (!slot) return std::nullopt;
  const auto clash = ParseNumber<int>(TakeLast('-', *time).value_or("0"));
  const auto time_us = ParseNumber<int64_t>(*time);
  if (!clash || !time_us) return std::nullopt;
  return DumpedName{{std::string(path), *slot, std::string(*op)}, *time_us, *clash};
}

}  // namespace tfreplay
