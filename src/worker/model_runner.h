// A ModelRunner drives a runtime that runs whole models from files: ONNX Runtime or LiteRT. Each is
// reached through its C API with dlsym, so building needs neither.
#pragma once

#include <memory>

#include "abi/c_api.h"
#include "core/runtime_values.h"

namespace tfreplay::worker {

// Load and Predict throw Error with the runtime's own message. Not thread-safe.
class ModelRunner {
 public:
  ModelRunner() = default;
  ModelRunner(const ModelRunner&) = delete;
  ModelRunner& operator=(const ModelRunner&) = delete;
  virtual ~ModelRunner() = default;

  // Empty if the library does not say.
  [[nodiscard]] virtual std::string version() const = 0;
  virtual void Unload() = 0;
  // No model may be loaded. Returns whether a delegate runs all of the new one.
  virtual bool Load(const ModelLoad& load) = 0;
  // An output that is no tensor, or has a type that TensorFlow lacks, is opaque.
  virtual std::vector<Tensor> Predict(const Request& run) = 0;
};

// Both throw Error if the library is something else.
std::unique_ptr<ModelRunner> MakeOnnxRunner(const abi::Library& library);
std::unique_ptr<ModelRunner> MakeLiteRtRunner(const abi::Library& library);

}  // namespace tfreplay::worker
