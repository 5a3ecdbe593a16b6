// The TensorFlow that a replay runs on, as graphs see it.
#pragma once

#include <string>

#include "graph/porter.h"
#include "ipc/worker_messages.h"

namespace tfreplay {

struct Target {
  std::string version;
  OpTable ops;

  std::string remedy = "replay on a TensorFlow that has what is listed under incompatibilities";

  explicit Target(const ipc::Ready& ready) : version(ready.version), ops(ready.op_list) {}

  [[nodiscard]] Porter PorterFrom(const OpTable& recorded,
                                  Porter::Python python = Porter::Python::kLacking) const {
    return {
        ops, recorded,
        version.starts_with("1.") ? Porter::UnknownAttrs::kRefused : Porter::UnknownAttrs::kIgnored,
        python};
  }

  [[nodiscard]] std::string Describe(const Obstacle& obstacle) const {
    return "TensorFlow " + version + " " + obstacle.Description();
  }
};

}  // namespace tfreplay
