// Runs a converted model on TensorFlow's tensors: it changes their layout and their type, and runs
// a batch in parts if the model's is fixed.
#pragma once

#include "converted/links.h"
#include "converted/model_runtime.h"
#include "interchange/converted_file.h"

namespace tfreplay {

// One call's inputs, as the converted model takes them.
struct Feeding {
  std::vector<std::vector<Tensor>> parts;  // Each has a tensor for each of the graph's inputs.
  int64_t rows = 0;                        // Of the call, if it is split. The last part is padded.
  int64_t part_rows = 0;
};

// Throws Error, with the reason alone, if the model cannot take the inputs.
Feeding FeedingOf(const ModelGraph& graph, const Links& links, const std::vector<Tensor>& inputs);

struct Prediction {
  Status status;
  std::vector<Tensor> outputs;  // As the real numbers that they stand for.
  int64_t duration_ns = 0;
};

// An output in TensorFlow's layout, and in the type of `like` if its numbers fit that.
Tensor InTensorFlowsTerms(const Tensor& output, const Link& link, const Tensor& like);

// The references must outlive it, and nothing else may load a model into the runtime meanwhile.
class Predictor {
 public:
  // Loads the model.
  Predictor(const ConvertedFile& file, const fs::path& path, ModelRuntime& runtime,
            const ModelSettings& settings);

  [[nodiscard]] const Status& load_status() const { return load_status_; }
  [[nodiscard]] Request RequestFor(const std::vector<Tensor>& part) const;
  // Throws Error, with the reason alone, if the outputs of several parts form no batch.
  Prediction Predict(const Feeding& feeding);

 private:
  const ModelGraph& graph_;
  const RunnableModel model_;
  ModelRuntime& runtime_;
  const ModelSettings settings_;
  Status load_status_;
  bool is_fresh_ = true;  // The runtime holds the model as it was loaded.
};

}  // namespace tfreplay
