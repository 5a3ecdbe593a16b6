#include "runtime/base_setup.h"

#include <fmt/core.h>

namespace tfreplay {

std::optional<std::string> CompleteBase(Setup& base, const Setup& setup,
                                        const std::string& recorded_version) {
  base.verbose = setup.verbose;
  if (!base.tensorflow.empty()) return std::nullopt;
  base.tensorflow = setup.tensorflow;
  return recorded_version.empty() ? std::nullopt : std::optional(recorded_version);
}

void CheckBaseVersion(const std::string& required, const Runtime& runtime) {
  if (runtime.info().version == required) return;
  throw Error(fmt::format(
      "the base is the recorded TensorFlow {}, and this one is {}; name the base's with --base-tf",
      required, runtime.info().version));
}

bool AreSameSetup(const Setup& a, const Setup& b, Installations& installations) {
  return a.settings == b.settings &&
         installations.Find(a.tensorflow).library == installations.Find(b.tensorflow).library;
}

}  // namespace tfreplay
