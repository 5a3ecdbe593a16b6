#include "runtime/base_setup.h"

#include <fmt/core.h>

namespace tfreplay {

Setup CompleteBase(Setup base, const Setup& setup, const std::string& recorded_version,
                   Launcher& launcher) {
  base.verbose = setup.verbose;
  if (!base.tensorflow.empty()) return base;
  base.tensorflow = setup.tensorflow;
  if (recorded_version.empty()) return base;
  const std::string version = launcher.Start({.tensorflow = setup.tensorflow})->info().version;
  if (version != recorded_version) {
    throw Error(
        fmt::format("the base is the recorded TensorFlow {}, and this one is {}; name the base's "
                    "with --base-tf",
                    recorded_version, version));
  }
  return base;
}

bool AreSameSetup(const Setup& a, const Setup& b, Installations& installations) {
  return a.settings == b.settings &&
         installations.Find(a.tensorflow).library == installations.Find(b.tensorflow).library;
}

}  // namespace tfreplay
