// Finds the library of TensorFlow, or of a model runtime, behind a Python executable, an
// environment's folder or a .so file.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "base/file.h"
#include "core/runtime_values.h"

namespace tfreplay {

struct Installation {
  std::string name;         // As the user would give it to --tf.
  fs::path library;         // Holds the C API.
  fs::path python_library;  // Needed first where the C API is inside a Python extension.
  fs::path root;            // The folder from which the library may load others.
  Product product = Product::kTensorFlow;
  fs::path plugins;  // The tensorflow-plugins folder that `import tensorflow` would load, if any.
};

inline bool NamesLibrary(const fs::path& path) {
  const std::string file = path.filename();
  return file.ends_with(".so") || file.find(".so.") != std::string::npos;
}

// An empty `tensorflow` means the default; see Setup. Throws Error.
Installation FindInstallation(const std::string& tensorflow);

// `name` is as for --runtime. An empty one means the environment of the default TensorFlow. Throws
// Error.
Installation FindModelRuntime(Product product, const std::string& name);

// What to give --tf for the TensorFlow that has this library: its environment, if it has one. Empty
// if the library is not on this machine.
std::string NameOfInstallation(const fs::path& library);

// Finds each installation once, since asking a Python takes a while. One of these serves one
// command, so a long-lived program still notices an upgrade. Thread-safe.
class Installations {
 public:
  // As FindInstallation. The result lives as long as this.
  const Installation& Find(const std::string& tensorflow);

 private:
  std::mutex mutex_;
  std::map<std::string, Installation> found_;
};

// The default, which is empty, then environments and folders of libraries. Most do not exist.
std::vector<std::string> UsualPlaces();
// The TensorFlows in those, each library once.
std::vector<Installation> DiscoverInstallations();

}  // namespace tfreplay
