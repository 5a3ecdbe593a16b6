#include "runtime/base_setup.h"

#include <fmt/core.h>
#include "runtime/worker.h"

namespace tfreplay {

Setup CompleteBase(Setup base, const Setup& setup, const std::string& recorded_version) {
  base.verbose = setup.verbose;
  if (!base.tensorflow.empty()) return base;
  base.tensorflow = setup.tensorflow;
  if (recorded_version.empty()) return base;
  const Worker worker({.installation = FindInstallation(setup.tensorflow)});
  if (worker.info().version != recorded_version) {
    throw Error(
        fmt::format("the base is the recorded TensorFlow {}, and this one is {}; name the base's "
                    "with --base-tf",
                    recorded_version, worker.info().version));
  }
  return base;
}

bool AreSameSetup(const Setup& a, const Setup& b) {
  return a.settings == b.settings &&
         FindInstallation(a.tensorflow).library == FindInstallation(b.tensorflow).library;
}

}  // namespace tfreplay
