// Moves nodes that were placed on a cluster's tasks, or on GPUs, onto the devices of this machine.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/tf_messages.h"
#include "tfreplay/call.h"

namespace tfreplay {

class DeviceMap {
 public:
  // `recorded` lists the recorded session's devices. It is empty if that session was remote, or its
  // devices are not known.
  DeviceMap(const std::vector<Device>& recorded, const std::vector<Device>& here);

  // Returns the device names that it changed. A device that the recorded session lacked too is
  // left alone, so that the program's error is repeated.
  std::set<std::string> Apply(tf::GraphDef& graph) const;

  // Says that the recorded session had remote jobs. An eager context joins a cluster after it is
  // made, so its list of devices does not show them.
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
