// Finds ONNX Runtime and LiteRT for `tfreplay doctor`, and tries each on a tiny model.
#pragma once

#include "runtime/installation.h"

namespace tfreplay {

struct RuntimeCheckup {
  Installation installation;
  std::string version;
  std::string problem;  // Empty if it works.
};

// Each place is as for --runtime, and may hold either runtime, both or none. A library comes once.
std::vector<RuntimeCheckup> CheckModelRuntimes(const std::vector<std::string>& places);

}  // namespace tfreplay
