// Reads a dump root in TensorFlow's layout, or a folder of such roots. The index comes from the
// files' names, so it reads next to no tensor files.
#include <algorithm>
#include <functional>
#include <map>
#include "base/text.h"
#include "graph/tensor_name.h"
#include "tfdbg/dump.h"
#include "tfdbg/dump_names.h"
#include "tfdbg/events.h"

namespace tfreplay {
namespace {

bool HasPrefix(const fs::path& path, std::string_view prefix) {
  return path.filename().native().starts_with(prefix);
}

bool IsRoot(const fs::path& folder) {
  return std::ranges::any_of(Children(folder),
                             [](const fs::path& child) { return HasPrefix(child, kDumpPrefix); });
}

tf::Event ReadEvent(const fs::path& path) {
  tf::Event event;
  if (!event.ParseFromString(ReadFile(path)))
    throw Error(path.string() + " is cut short or damaged, as happens when a disk fills up");
  return event;
}

tf::Summary::Value& ValueOf(tf::Event& event, const fs::path& path) {
  if (event.summary().value_size() == 0)
    throw Error(path.string() + " holds no tensor; it may have been cut short");
  return *event.mutable_summary()->mutable_value(0);
}

void RestoreNames(tf::GraphDef& graph) {
  std::map<std::string, std::string, std::less<>> real;
  for (tf::NodeDef& node : *graph.mutable_node()) {
    if (const auto name = node.attr().find(kRealNameAttr); name != node.attr().end())
      node.set_name(real[node.name()] = name->second.s());
  }
  for (tf::NodeDef& node : *graph.mutable_node()) {
    for (std::string& input : *node.mutable_input()) {
      const std::string_view source = TensorName::Parse(input).node;
      if (const auto name = real.find(source); name != real.end())
        input.replace(source.data() - input.data(), source.size(), name->second);
    }
  }
}

class DumpFolder final : public TensorDump {
 public:
  explicit DumpFolder(const std::vector<fs::path>& roots) {
    // Our roots are named by their numbers. Those of TensorFlow's wrapper are counted in order.
    std::map<uint64_t, fs::path> numbered;
    for (const fs::path& root : roots) {
      if (const auto number = RunOfFolder(root.filename().native())) numbered[*number] = root;
    }
    if (numbered.size() < roots.size()) {
      numbered.clear();
      for (const fs::path& root : roots) numbered[numbered.size() + 1] = root;
    }
    for (const auto& [number, root] : numbered) AddRun(number, root);
  }

  Tensor Load(const DumpEntry& entry) override {
    const std::string& path = paths_.at(entry.place);
    tf::Event event = ReadEvent(path);
    return TakeWatchedValue(*ValueOf(event, path).mutable_tensor());
  }

  std::vector<tf::GraphDef> GraphsOf(uint64_t run) override {
    std::vector<tf::GraphDef> graphs;
    for (const fs::path& path : graphs_[run]) {
      if (!graphs.emplace_back().ParseFromString(ReadEvent(path).graph_def()))
        throw Error(path.string() + " holds no graph");
      RestoreNames(graphs.back());
    }
    return graphs;
  }

 private:
  void AddRun(uint64_t run, const fs::path& root) {
    const auto first = static_cast<ptrdiff_t>(index_.entries.size());
    index_.runs.try_emplace(run);  // It is listed even if its core metadata is lost.
    for (const fs::path& child : Children(root)) {
      NotingLosses([&] {
        if (HasPrefix(child, kCoreMetadataPrefix))
          index_.runs[run] = ParseCoreMetadata(ReadEvent(child).log_message().message());
        if (HasPrefix(child, kDevicePrefix)) AddDevice(run, child);
        if (HasPrefix(child, kIncompleteMark)) index_.losses.emplace_back(kLacksTensors);
      });
    }
    std::sort(index_.entries.begin() + first, index_.entries.end(),
              [&](const DumpEntry& a, const DumpEntry& b) {
                return std::tie(a.tensor.time_us, clashes_[a.place], paths_[a.place]) <
                       std::tie(b.tensor.time_us, clashes_[b.place], paths_[b.place]);
              });
  }

  void AddDevice(uint64_t run, const fs::path& folder) {
    const std::string device = DeviceOfFolder(folder.filename().native());
    for (const auto& file : fs::recursive_directory_iterator(folder)) {
      if (file.is_directory()) continue;
      const std::string& path = file.path().native();
      const std::string_view below = std::string_view(path).substr(folder.native().size() + 1);
      if (below.starts_with(kGraphPrefix)) {
        graphs_[run].push_back(file.path());
      } else if (auto name = ParseTensorPath(below)) {
        if (IsStandInName(name->key.node))
          NotingLosses([&] {
            tf::Event event = ReadEvent(path);
            name->key.node = ValueOf(event, path).tag();
          });
        index_.entries.push_back(
            {run, {std::move(name->key), {}, device, name->time_us}, paths_.size()});
        paths_.push_back(path);
        clashes_.push_back(name->clash);
      }
    }
  }

  void NotingLosses(const std::function<void()>& action) {
    try {
      action();
    } catch (const std::exception& error) {
      index_.losses.emplace_back(error.what());
    }
  }

  std::vector<std::string> paths_;
  std::vector<int> clashes_;
  std::map<uint64_t, std::vector<fs::path>> graphs_;
};

}  // namespace

std::unique_ptr<TensorDump> OpenDumpFolder(const fs::path& path) {
  std::vector<fs::path> roots = IsRoot(path) ? std::vector{path} : Children(path);
  std::erase_if(roots, [](const fs::path& root) { return !IsRoot(root); });
  return roots.empty() ? nullptr : std::make_unique<DumpFolder>(roots);
}

}  // namespace tfreplay
