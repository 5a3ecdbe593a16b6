#include "report/holdings.h"

#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace tfreplay {
namespace {

using Rows = std::vector<TextWriter::Row>;
constexpr size_t kHoldingsShown = 8;

void AddOtherPaths(const Summary& summary, Rows& rows) {
  std::set<TextWriter::Row> others;
  for (const ProcessBegin& process : summary.processes) {
    if (!process.executable.empty()) others.insert({"executable", "", process.executable});
    if (!process.tensorflow_library.empty())
      others.insert({"TensorFlow", "", process.tensorflow_library});
    if (!process.working_directory.empty())
      others.insert({"working directory", "", process.working_directory});
  }
  for (const std::string& library : summary.libraries) others.insert({"op library", "", library});
  rows.insert(rows.end(), others.begin(), others.end());
}

}  // namespace

std::string_view FileKindName(FileSeen::Kind kind) {
  static constexpr std::array<std::string_view, 6> kNames = {"absent", "unread", "bundled",
                                                             "hashed", "folder", "listed"};
  const auto index = static_cast<size_t>(kind);
  return index < kNames.size() ? kNames[index] : "unknown";
}

std::string_view OutsideKindName(OutsideKind kind) {
  static constexpr std::array<std::string_view, 13> kNames = {
      "unknown", "python",           "iterator",  "queue",     "reading",    "random", "seeded",
      "written", "dataset function", "reduction", "loop turn", "collective", "service"};
  const auto index = static_cast<size_t>(kind);
  return kNames[index < kNames.size() ? index : 0];
}

void AddHoldings(const Summary& summary, Rows& rows) {
  if (summary.variables.count > 0)
    rows.push_back({"variables", Count(summary.variables.count, "value") + ", " +
                                     ByteText(summary.variables.bytes)});
  std::vector<std::string> parts;
  for (const auto& [kind, data] : summary.outside_values)
    parts.push_back(
        fmt::format("{} {} ({})", data.count, OutsideKindName(kind), ByteText(data.bytes)));
  if (!parts.empty()) rows.push_back({"outside values", Join(parts, ", ")});
  if (summary.stateless_ops > 0)
    rows.push_back({"left out", Count(summary.stateless_ops, "stateless eager op")});
  if (const std::string left_out = summary.sample.ToString(); !left_out.empty())
    rows.push_back({"left out", left_out});
  if (summary.leaves_out_calls)
    rows.push_back({"left out", "earlier calls; a snapshot and recorded values replace them"});
  for (const std::string& library : summary.libraries)
    rows.push_back({"op library", library + " (not bundled)"});
}

void WriteFiles(const Summary& summary, Paths paths, TextWriter& out) {
  const bool all = paths == Paths::kAll;
  using enum FileSeen::Kind;
  Rows rows = {{"file", "size", "path"}};
  size_t unshown = 0;
  for (const auto& [path, file] : summary.files) {
    const bool has_size = file.kind == kBundled || file.kind == kHashed;
    if (!all && ((!has_size && file.kind != kListed) || rows.size() > kHoldingsShown)) {
      ++unshown;
      continue;
    }
    rows.push_back({std::string(FileKindName(file.kind)),
                    file.kind == kListed ? Count(file.names.size(), "name")
                                         : (has_size ? ByteText(file.size) : ""),
                    path});
    for (const std::string& name : all ? file.names : std::vector<std::string>{})
      rows.push_back({"", "", "  " + name});
  }
  if (all) AddOtherPaths(summary, rows);
  if (all && rows.size() == 1) return out.Line("The source names no files.");
  if (rows.size() == 1) return;
  if (unshown > 0)
    rows.push_back({"", "", fmt::format("and {}; --files shows all", Count(unshown, "more path"))});
  if (!all) out.Line();
  out.Table(rows, "lrl");
}

}  // namespace tfreplay
