// Describes the ops of the TensorFlow that a replay runs on. Each recorded graph is ported to them.
#pragma once

#include <string>

#include "core/runtime_values.h"
#include "graph/porter.h"

namespace tfreplay {

struct AvailableOps {
  std::string version;
  OpTable ops;

  std::string remedy = "replay on a TensorFlow that has what is listed under incompatibilities";

  explicit AvailableOps(const RuntimeInfo& info) : version(info.version), ops(info.op_list) {}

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
