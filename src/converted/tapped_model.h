// A TappedModel runs a converted model on one set of inputs, with every value made an output.
// Values can be replaced, and any part can be run alone.
#pragma once

#include <set>

#include "converted/model_runtime.h"
#include "interchange/converted_file.h"

namespace tfreplay {

// It holds all values in memory. The references must outlive it. Not thread-safe.
class TappedModel {
 public:
  // `results` are the values that matter, and `inputs` has one tensor for each of the graph's.
  // Throws Error if the runtime refuses every part of the file.
  TappedModel(const ConvertedFile& file, ModelRuntime& runtime, ModelSettings settings,
              const std::vector<Tensor>& inputs, std::vector<int> results);

  [[nodiscard]] const ConvertedFile& file() const { return file_; }
  [[nodiscard]] const ModelGraph& graph() const { return file_.graph(); }
  [[nodiscard]] const std::vector<int>& results() const { return results_; }
  // Those behind the results, in order.
  [[nodiscard]] const std::vector<int>& nodes() const { return nodes_; }
  // As the runtime gave it. It has no value if it is a constant, cannot be shown, or was not
  // reached.
  [[nodiscard]] const Tensor& RawAt(int value) const { return values_[value]; }
  [[nodiscard]] Tensor RealAt(int value) const {
    return Dequantized(values_[value], graph().values[value].quantization);
  }
  // Whether it depends on the elements of the inputs, and not only on their shapes.
  [[nodiscard]] bool IsData(int value) const { return is_data_[value]; }
  [[nodiscard]] bool IsGiven(int value) const { return given_.contains(value); }

  // The first node that does not load or run, or -1.
  [[nodiscard]] int stuck_node() const { return stuck_node_; }
  [[nodiscard]] const Status& status() const { return status_; }

  // Gives the value in place of its node's result from now on, and runs the model again.
  void Replace(int value, const Tensor& tensor);
  // Computes `outputs` from `changed`, and from the present values of all that do not depend on
  // those. Returns none if that fails.
  std::vector<Tensor> RunPart(const std::vector<int>& outputs,
                              const std::map<int, Tensor>& changed);
  // The values that can be shown and that depend on this one, in order.
  [[nodiscard]] std::vector<int> ValuesAfter(int value) const;

 private:
  Response RunCut(const Cut& cut);
  // Keeps the values if the first `count` nodes run.
  bool TryNodes(size_t count);
  void Run();
  [[nodiscard]] std::vector<bool> Downstream(const std::set<int>& values) const;

  const ConvertedFile& file_;
  ModelRuntime& runtime_;
  const ModelSettings settings_;
  const std::vector<int> results_;
  std::map<int, Tensor> given_;
  std::vector<bool> is_data_;
  std::vector<int> nodes_;
  std::vector<Tensor> values_;
  int stuck_node_ = -1;
  Status status_;
  bool has_ever_run_ = false;
};

}  // namespace tfreplay
