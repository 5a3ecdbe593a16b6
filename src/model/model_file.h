// Loads a SavedModel, a MetaGraph or a GraphDef, binary or text.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "proto/model.pb.h"

namespace tfreplay {

struct ModelFile {
  std::string kind;  // "SavedModel", "MetaGraph" or "GraphDef".
  fs::path path;     // Absolute.
  tf::MetaGraphDef meta_graph;
};

// The saved_model.pb in a folder, in the highest of its numbered folders, or in the only one of its
// folders that has one.
std::optional<fs::path> FindSavedModel(const fs::path& folder);

// `path` is the file, a SavedModel's folder, or a folder of numbered versions, of which the
// highest is taken. `tags` choose among a SavedModel's graphs; by default it is the only one, or
// the one for serving. Nothing for a file that is no model; other faults throw Error.
std::optional<ModelFile> LoadModelFile(const fs::path& path, const std::vector<std::string>& tags);

// The SavedModels in a folder as TensorFlow Serving has it. Empty if the folder is one itself.
std::map<uint64_t, fs::path> NumberedVersionsIn(const fs::path& folder);

}  // namespace tfreplay
