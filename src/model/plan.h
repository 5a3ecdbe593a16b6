// Plans the calls that load a model and run it once. Planning runs no TensorFlow.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/interface.h"
#include "tfreplay/queue_runner.h"
#include "tfreplay/recording.h"

namespace tfreplay {

struct ModelFile;

struct ModelOptions {
  std::vector<std::string> tags;
  std::string signature;
  std::string checkpoint;
  std::vector<std::string> init_nodes;
  std::vector<std::string> inputs;  // See ReadInputs.
  std::vector<std::string> fetches;
  uint64_t seed = 0;
  fs::path served_model;  // For a PredictionLog.

  [[nodiscard]] bool chooses_calls() const {
    return !signature.empty() || !checkpoint.empty() || !init_nodes.empty() || !inputs.empty() ||
           !fetches.empty();
  }
};

struct ModelPlan {
  std::string config;            // ConfigProto.
  std::string graph;             // GraphDef.
  std::vector<Request> loading;  // Restores the variables, and runs the init ops.
  Request main;
  std::vector<QueueRunner> queue_runners;  // `main` blocks unless they run.
  // `main` fetches these, except any that it feeds: TensorFlow refuses to do both.
  std::vector<TensorSlot> outputs;
  std::vector<TensorSlot> random_inputs;  // With the shapes that they were given.
  std::vector<fs::path> folders;          // What the model may read.
  std::vector<std::string> warnings;
};

// Throws Error, with the nearest name for one that is misspelt.
ModelPlan PlanModel(const ModelFile& model, const ModelOptions& options);

// The ConfigProto that models are run with.
std::string ModelConfig();

// Advice for the user after a model's call has failed with this status. It may be empty.
std::string ModelRemedy(const Status& status);

// The plan as a stream of calls whose results are not known.
std::unique_ptr<Recording> StreamOf(const ModelPlan& plan);

}  // namespace tfreplay
