// Moves what was placed on a cluster's tasks, or on GPUs, onto the devices at hand.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tfreplay/call.h"

namespace tfreplay {
namespace tf {
class GraphDef;
}

class DeviceMap {
 public:
  // `recorded` is what a local session had; empty if the session was remote, or is not known.
  DeviceMap(const std::vector<Device>& recorded, const std::vector<Device>& here);

  // Returns the device names that it changed. A device that the recorded session lacked too is
  // left alone, so that the program's error is repeated.
  std::set<std::string> Apply(tf::GraphDef& graph) const;

  // An eager context joins a cluster after it is made, so its devices do not show that.
  void AssumeRemoteJobs() { had_remote_jobs_ = true; }

 private:
  [[nodiscard]] std::string Map(const std::string& device) const;

  // Each device as "GPU:0" and as "GPU".
  std::set<std::string> recorded_;
  std::set<std::string> here_;
  std::vector<std::string> full_names_here_;
  bool had_remote_jobs_ = false;
};

// Whether a device name mentions a job other than this process.
bool NamesRemoteJob(const std::string& device);

}  // namespace tfreplay
