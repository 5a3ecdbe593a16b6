#include "source/source.h"

#include "format/open.h"
#include "model/model_file.h"
#include "serving/prediction_log.h"

namespace tfreplay {

ModelFile OpenModel(const fs::path& path, const ModelOptions& options) {
  if (!options.served_model.empty())
    throw Error("--model is for a PredictionLog, which " + path.string() + " is not; drop it");
  if (auto model = LoadModelFile(path, options.tags)) return std::move(*model);
  if (HoldsCalls(path))
    throw Error(path.string() + " holds recorded calls, not a model; use `tfreplay replay`");
  throw Error(path.string() +
              " is not a recording, a TF_REPLAY_LOG_FILE log, a SavedModel, a MetaGraph or a "
              "GraphDef, or it is "
              "damaged; check the path, or make a recording with `tfreplay record`");
}

std::unique_ptr<Recording> OpenSource(const fs::path& path, const ModelOptions& options) {
  if (!HoldsCalls(path)) return StreamOf(PlanModel(OpenModel(path, options), options));
  if (IsPredictionLog(path)) return OpenPredictionLog(path, options);
  if (options.chooses_calls() || !options.tags.empty() || !options.served_model.empty()) {
    throw Error(path.string() +
                " holds recorded calls with their own feeds; drop the options that are for models");
  }
  return Recording::Open(path);
}

}  // namespace tfreplay
