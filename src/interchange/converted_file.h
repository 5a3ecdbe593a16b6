// A ConvertedFile is an .onnx or a .tflite file, read into memory. It can write any part of itself
// as a model of its own, with other inputs and outputs.
#pragma once

#include <memory>

#include "base/file.h"
#include "core/runtime_values.h"
#include "interchange/model_graph.h"

namespace tfreplay {

// Not thread-safe.
class ConvertedFile {
 public:
  // Tells the two formats apart by content. `signature` chooses among a LiteRT model's: by default
  // it is the only one, or serving_default. Throws Error.
  static std::unique_ptr<ConvertedFile> Open(const fs::path& path, const std::string& signature);

  ConvertedFile() = default;
  ConvertedFile(const ConvertedFile&) = delete;
  ConvertedFile& operator=(const ConvertedFile&) = delete;
  virtual ~ConvertedFile() = default;

  [[nodiscard]] virtual Product product() const = 0;
  [[nodiscard]] const ModelGraph& graph() const { return graph_; }
  // The files beside it that hold its weights.
  [[nodiscard]] virtual std::vector<fs::path> data_files() const { return {}; }
  // A stored constant, as it is stored. It has no value if it is in a form that is not read.
  [[nodiscard]] virtual Tensor ConstantAt(int value) const = 0;

  // Returns the Run that gives the cut's outputs, in order. A LiteRT cut has one signature. Throws
  // Error.
  virtual Request Write(const Cut& cut, const fs::path& path) const = 0;

 protected:
  ModelGraph graph_;
};

// A file that is valid, but that does not suit the request or must not be run.
class UnsuitableFile : public Error {
 public:
  using Error::Error;
};

// These two throw Error, with the reason alone. `folder` is where the file lies.
std::unique_ptr<ConvertedFile> ParseOnnx(const std::string& bytes, const fs::path& folder);
std::unique_ptr<ConvertedFile> ParseLiteRt(std::string bytes, const std::string& signature);

// The bytes of a model that doubles its one input, a float32[4]. The ONNX one also has a node that
// any optimisation removes.
std::string TrialOnnxModel();
std::string TrialLiteRtModel();

}  // namespace tfreplay
