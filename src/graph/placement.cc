#include "graph/placement.h"

#include <algorithm>

#include "base/text.h"
#include "graph/op_table.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

struct DeviceName {
  bool is_remote = false;
  std::string device;           // "GPU:0", "GPU" or empty.
  std::set<std::string> place;  // "job:ps", "task:0".

  [[nodiscard]] std::string type() const { return device.substr(0, device.find(':')); }
};

DeviceName ParseDevice(const std::string& name) {
  DeviceName parsed;
  for (std::string part : Split(name, '/')) {
    if (part.starts_with("job:") || part.starts_with("replica:") || part.starts_with("task:")) {
      if (!part.ends_with(":*")) parsed.place.insert(part);
      parsed.is_remote |= part != "job:localhost" && !part.ends_with(":0") && !part.ends_with(":*");
    } else if (!part.empty()) {
      if (part.starts_with("device:")) part.erase(0, part.find(':') + 1);
      if (part.ends_with(":*")) part.resize(part.size() - 2);
      std::ranges::transform(part, part.begin(),
                             [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
      parsed.device = part;
    }
  }
  return parsed;
}

std::set<std::string> Spellings(const std::vector<Device>& devices) {
  std::set<std::string> spellings;
  for (const Device& device : devices) {
    const DeviceName name = ParseDevice(device.name);
    spellings.insert({"", name.device, name.type()});
  }
  return spellings;
}

}  // namespace

bool NamesRemoteJob(const std::string& device) { return ParseDevice(device).is_remote; }

DeviceMap::DeviceMap(const std::vector<Device>& recorded, const std::vector<Device>& here)
    : recorded_(Spellings(recorded)), here_(Spellings(here)) {
  for (const Device& device : here) full_names_here_.push_back(device.name);
}

std::string DeviceMap::Map(const std::string& device) const {
  const DeviceName name = ParseDevice(device);
  const bool was_lacking =
      !recorded_.empty() && (name.is_remote ? !had_remote_jobs_ : !recorded_.contains(name.device));
  const auto fits = [&](const std::string& full_name) {
    const DeviceName real = ParseDevice(full_name);
    return std::ranges::includes(real.place, name.place) &&
           (name.device.empty() || name.device == real.device || name.device == real.type());
  };
  if (was_lacking || std::ranges::any_of(full_names_here_, fits)) return device;
  if (name.device.empty()) return "";
  if (here_.contains(name.device)) return "/device:" + name.device;
  return "/device:" + (here_.contains(name.type()) ? name.type() : "CPU") + ":0";
}

std::set<std::string> DeviceMap::Apply(tf::GraphDef& graph) const {
  std::set<std::string> changed;
  ForEachNode(graph, [&](tf::NodeDef& node) {
    if (node.device().empty()) return;
    std::string mapped = Map(node.device());
    if (mapped == node.device()) return;
    changed.insert(node.device());
    node.set_device(std::move(mapped));
  });
  return changed;
}

}  // namespace tfreplay
