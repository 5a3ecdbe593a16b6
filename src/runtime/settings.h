// Validates the keys of `--set`, and applies each to TensorFlow's environment, ConfigProto or
// graph. `precision` is applied by runtime/float64_launcher.h.
#pragma once

#include <map>
#include <string>

#include "core/environment.h"
#include "tfreplay/call.h"

namespace tfreplay {

class Settings {
 public:
  using Values = std::map<std::string, std::string>;

  // Throws Error, which names `flag`, for an unknown key or a bad value.
  explicit Settings(Values values, const std::string& flag = "--set");

  void ApplyTo(Environment& environment) const;
  // Takes and returns a serialised ConfigProto.
  [[nodiscard]] std::string ApplyToConfig(const std::string& config) const;

  // Applies the Grappler settings to the function calls in a serialised GraphDef. TensorFlow
  // optimises a function that is not inlined under its own node's ConfigProto, not the Session's.
  // It also does what Uncompile does.
  void ApplyToGraph(std::string& graph) const;
  // Under `xla=off`, takes jit_compile from a serialised GraphDef's functions and nodes.
  void Uncompile(std::string& graph) const;
  [[nodiscard]] bool turns_xla_off() const;
  void ApplyToSwitches(Request& request) const;
  [[nodiscard]] bool chooses_gpus() const { return values_.contains("gpus"); }

  // Throws Error if a session has fewer GPUs than were asked for. TensorFlow would quietly use the
  // CPU, and a pass would seem to vouch for the GPU.
  void CheckDevices(const std::vector<Device>& devices) const;

  // The settings that a ConfigProto and an environment amount to. Defaults are left out.
  static Values Describe(const std::string& config, const Environment& environment);

  // Whether the key takes a number.
  static bool IsCount(const std::string& key);

  // "xla=on", "xla=off", "threads=1", and so on for every key.
  static std::vector<std::string> Examples();

 private:
  Values values_;
};

}  // namespace tfreplay
