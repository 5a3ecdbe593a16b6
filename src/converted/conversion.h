// A Conversion holds a source, the converted model that is to stand in for it, and that model's
// runtime, with the calls and the ports that belong together.
#pragma once

#include "converted/base_results.h"
#include "converted/standing.h"

namespace tfreplay {

// Not thread-safe.
class Conversion {
 public:
  // `compare.base` is the TensorFlow, and its `replay.setup` must be the same. Loads the model, and
  // runs TensorFlow if the results are not to be the recorded ones. Throws Error.
  Conversion(SourceOpener open, ConvertedOptions options, CompareOptions compare);

  [[nodiscard]] const SourceOpener& open() const { return open_; }
  [[nodiscard]] const ConvertedOptions& options() const { return options_; }
  [[nodiscard]] const CompareOptions& compare() const { return compare_; }
  [[nodiscard]] const ConvertedFile& file() const { return *file_; }
  [[nodiscard]] const ModelGraph& graph() const { return file_->graph(); }
  [[nodiscard]] const ModelSettings& settings() const { return settings_; }
  [[nodiscard]] ModelRuntime& runtime() { return *runtime_; }
  // It serves until something else is loaded into the runtime.
  [[nodiscard]] Predictor& predictor() { return *predictor_; }
  // Starts the runtime anew, with other settings. Throws Error.
  void Use(const SettingValues& settings);
  // Another worker, which has loaded nothing. Thread-safe.
  [[nodiscard]] std::unique_ptr<ModelRuntime> StartRuntime(const ModelSettings& settings) const;

  [[nodiscard]] const ModelCalls& calls() const { return calls_; }
  // Each has one entry for each form.
  [[nodiscard]] const std::vector<Casting>& castings() const { return castings_; }
  [[nodiscard]] const std::vector<Standing>& standings() const { return standings_; }
  // Null if the results are the recorded ones.
  [[nodiscard]] const BaseResults* base() const { return base_.get(); }

  // Those that the file stands for.
  [[nodiscard]] std::set<CallKey> ChosenCalls() const;
  // As ReadModelCalls, with TensorFlow's results. Thread-safe.
  void ForEach(std::set<CallKey> wanted, const std::function<bool(ModelCall&)>& visit) const;

 private:
  void Cast();

  const SourceOpener open_;
  ConvertedOptions options_;
  const CompareOptions compare_;
  const std::unique_ptr<ConvertedFile> file_;
  ModelSettings settings_;
  const Installation installation_;
  std::unique_ptr<ModelRuntime> runtime_;
  const ModelCalls calls_;
  std::unique_ptr<Predictor> predictor_;
  std::unique_ptr<BaseResults> base_;
  std::vector<Casting> castings_;
  std::vector<Standing> standings_;
};

}  // namespace tfreplay
