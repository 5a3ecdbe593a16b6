#include "graph/source_line.h"

#include <optional>
#include <set>

#include "core/source_places.h"
#include "proto/debug_info.pb.h"

namespace tfreplay {
namespace {

using Info = tf::GraphDebugInfo;

const Info::StackTrace* TraceOf(const std::string& key, const Info& info) {
  if (info.traces().count(key) > 0) return &info.traces().at(key);
  const auto id = info.name_to_trace_id().find(key);
  if (id == info.name_to_trace_id().end() || info.traces_by_id().count(id->second) == 0)
    return nullptr;
  return &info.traces_by_id().at(id->second);
}

std::optional<Info::FileLineCol> InnermostFrame(const Info::StackTrace& trace, const Info& info) {
  // Both lists start with the outermost frame.
  std::vector<Info::FileLineCol> frames(trace.file_line_cols().begin(),
                                        trace.file_line_cols().end());
  for (const uint64_t id : trace.frame_id()) {
    if (info.frames_by_id().count(id) > 0) frames.push_back(info.frames_by_id().at(id));
  }
  std::optional<Info::FileLineCol> innermost;
  Author best = Author::kLibrary;
  for (const Info::FileLineCol& frame : frames) {
    const int file = frame.file_index();
    if (file < 0 || file >= info.files_size() || AuthorOf(info.files(file)) < best) continue;
    best = AuthorOf(info.files(file));
    innermost = frame;
  }
  return innermost;
}

}  // namespace

std::string SourceLineOf(const std::string& node, const std::string& function,
                         const std::vector<std::string>& debug_infos) {
  const std::string qualified = node + "@" + function;
  for (const std::string& bytes : debug_infos) {
    Info info;
    if (!info.ParseFromString(bytes)) continue;
    const Info::StackTrace* trace = TraceOf(qualified, info);
    if (trace == nullptr && function.empty()) trace = TraceOf(node, info);
    if (const auto frame = trace != nullptr ? InnermostFrame(*trace, info) : std::nullopt)
      return info.files(frame->file_index()) + ":" + std::to_string(frame->line());
  }
  return "";
}

std::string PlacesIn(const std::vector<std::string_view>& functions_and_infos) {
  PlaceList places;
  for (size_t i = 0; i + 1 < functions_and_infos.size(); i += 2) {
    const std::string suffix = "@" + std::string(functions_and_infos[i]);
    const std::string_view bytes = functions_and_infos[i + 1];
    Info info;
    if (!info.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) continue;
    std::set<std::string> nodes;
    for (const auto& [node, trace] : info.traces()) nodes.insert(node);
    for (const auto& [node, id] : info.name_to_trace_id()) nodes.insert(node);
    for (const std::string& node : nodes) {
      const Info::StackTrace* trace = TraceOf(node, info);
      if (const auto frame = trace != nullptr ? InnermostFrame(*trace, info) : std::nullopt)
        places.Add(node.substr(0, node.find('@')) + suffix, info.files(frame->file_index()),
                   frame->line());
    }
  }
  return places.bytes();
}

}  // namespace tfreplay
