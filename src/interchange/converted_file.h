// A ConvertedFile is an .onnx or a .tflite file, read into memory. It can write any part of itself
// as a model of its own, with other inputs and outputs.
#pragma once

#include <memory>

#include "base/file.h"
#include "core/runtime_values.h"
#include "interchange/model_graph.h"

namespace tfreplay {

// A file that a runtime can load, and the Run that gives its outputs in order.
struct RunnableModel {
  fs::path path;
  Request run;
  std::vector<uint64_t> state_marks;  // See ModelLoad.
};

// Its const methods are thread-safe.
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

  // The Run has the cut's feeds. Both throw Error.
  virtual RunnableModel Write(const Cut& cut, const fs::path& path) const = 0;
  // All of the model, whose file is `own`. The Run names the graph's inputs, and lacks their
  // values. It may write to `spare`.
  virtual RunnableModel Whole(const fs::path& own, const fs::path& spare) const = 0;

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
