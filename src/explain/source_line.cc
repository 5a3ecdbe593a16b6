#include "explain/source_line.h"

#include <algorithm>
#include <array>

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

bool IsFramework(const std::string& file) {
  return std::ranges::any_of(
      std::array{"/tensorflow/python/", "/tensorflow_core/", "/keras/src/", "/tf_keras/",
                 "<embedded"},
      [&](const char* part) { return file.find(part) != std::string::npos; });
}

std::string InnermostLine(const Info::StackTrace& trace, const Info& info) {
  // Both lists start with the outermost frame.
  std::vector<Info::FileLineCol> frames(trace.file_line_cols().begin(),
                                        trace.file_line_cols().end());
  for (const uint64_t id : trace.frame_id()) {
    if (info.frames_by_id().count(id) > 0) frames.push_back(info.frames_by_id().at(id));
  }
  std::string line;
  for (const Info::FileLineCol& frame : frames) {
    const int file = frame.file_index();
    if (file >= 0 && file < info.files_size() && !IsFramework(info.files(file)))
      line = info.files(file) + ":" + std::to_string(frame.line());
  }
  return line;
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
    if (trace != nullptr) return InnermostLine(*trace, info);
  }
  return "";
}

}  // namespace tfreplay
