// A setup says which TensorFlow to run, and with which settings.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tfreplay {

struct Setup {
  // A Python executable, an environment's folder or a libtensorflow*.so. If empty,
  // $TFREPLAY_TF, else the TensorFlow of the `python` on PATH.
  std::string tensorflow;
  // The keys of `--set`: onednn, grappler, grappler.PASS, xla (each "on" or "off"), threads,
  // inter_threads, gpus, precision ("float64") and env.NAME. What is not set stays as recorded.
  std::map<std::string, std::string> settings;
  // Shows TensorFlow's own log on standard error.
  bool verbose = false;
  // Libraries of custom ops that were built for this TensorFlow. If set, they take the place of the
  // options' `load_libraries`.
  std::optional<std::vector<std::filesystem::path>> libraries;
};

}  // namespace tfreplay
