#include "source/source.h"

#include "format/open.h"
#include "model/model_file.h"
#include "serving/prediction_log.h"

namespace tfreplay {

namespace {

// Throws Error for a model in a format that TensorFlow's own runtime does not load.
void RefuseOtherFormats(const fs::path& path) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return;
  const std::string start = InputFile::Open(path)->Read(0, 8);
  const bool is_hdf5 = start.starts_with("\x89HDF");
  if (is_hdf5 || (start.starts_with("PK\x03\x04") && path.extension() == ".keras")) {
    throw Error(path.string() + " is a Keras model in the " + (is_hdf5 ? "HDF5" : ".keras") +
                " format, which holds layers and no graph; record a program that loads and calls "
                "it, or write a SavedModel with model.export(FOLDER)");
  }
  if (start.ends_with("TFL3"))
    throw Error(path.string() +
                " is a LiteRT (TensorFlow Lite) model, which TensorFlow's runtime does not run; "
                "give the SavedModel that it was converted from, or a recording, and name this "
                "file with --converted");
  if (path.extension() == ".onnx" && start.starts_with('\x08'))
    throw Error(path.string() +
                " is an ONNX model, which TensorFlow's runtime does not run; give the SavedModel "
                "that it was converted from, or a recording, and name this file with --converted");
}

}  // namespace

ModelFile OpenModel(const fs::path& path, const ModelOptions& options) {
  if (!options.served_model.empty())
    throw Error("--model is for a PredictionLog, which " + path.string() + " is not; drop it");
  RefuseOtherFormats(path);
  if (auto model = LoadModelFile(path, options.tags)) return std::move(*model);
  if (HoldsCalls(path))
    throw Error(path.string() + " holds recorded calls, not a model; use `tfreplay replay`");
  throw Error(path.string() +
              " is not a recording, a TF_REPLAY_LOG_FILE log, a SavedModel, a MetaGraph or a "
              "GraphDef, or it is damaged; check the path, or make a recording with "
              "`tfreplay record`");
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
