#include "tfdbg/dump.h"

#include <map>
#include <utility>
#include "graph/tensor_name.h"
#include "proto/graph.pb.h"
#include "tfdbg/dump_names.h"

namespace tfreplay {

std::unique_ptr<TensorDump> TensorDump::Open(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) ? OpenDumpFolder(path) : OpenDumpFile(path);
}

std::optional<Neighbours> NeighboursOf(const std::string& node,
                                       const std::vector<tf::GraphDef>& graphs) {
  const auto is_added = [](std::string_view name) {
    return name.starts_with(kDebugNodePrefix) || name.starts_with(kCopyNodePrefix);
  };
  std::map<std::string_view, std::string_view> copied;
  for (const tf::GraphDef& graph : graphs) {
    for (const tf::NodeDef& copy : graph.node()) {
      if (copy.name().starts_with(kCopyNodePrefix) && copy.input_size() > 0)
        copied[copy.name()] = copy.input(0);
    }
  }

  Neighbours neighbours;
  bool is_found = false;
  for (const tf::GraphDef& graph : graphs) {
    for (const tf::NodeDef& each : graph.node()) {
      const bool is_it = each.name() == node && !std::exchange(is_found, true);
      if (is_it) neighbours.op = each.op();
      bool consumes = false;
      for (std::string_view input : each.input()) {
        if (const auto original = copied.find(TensorName::Parse(input).node);
            original != copied.end())
          input = original->second;
        const std::string_view source = TensorName::Parse(input).node;
        if (is_it && !is_added(source)) neighbours.inputs.emplace_back(input);
        consumes |= source == node;
      }
      if (consumes && !is_added(each.name())) neighbours.consumers.push_back(each.name());
    }
  }
  return is_found ? std::optional(neighbours) : std::nullopt;
}

}  // namespace tfreplay
