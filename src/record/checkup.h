// Tests one TensorFlow for `tfreplay doctor`: it loads it, runs a graph, and records that run.
#pragma once

#include <string>
#include <vector>

#include "runtime/installation.h"
#include "tfreplay/call.h"

namespace tfreplay {

struct Checkup {
  Installation installation;
  std::string version;
  std::vector<Device> devices;
  bool landlock = false;
  bool seccomp = false;
  bool has_eager = false;
  bool takes_supplies = false;
  // Empty if it works.
  std::string replay_problem;
  std::string record_problem;
};

// Starts up to two workers. A TensorFlow that does not work is reported in the result.
Checkup CheckInstallation(const Installation& installation);

}  // namespace tfreplay
