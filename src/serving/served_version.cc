#include "serving/served_version.h"

#include <fmt/core.h>

#include "base/text.h"
#include "model/model_file.h"
#include "proto/serving.pb.h"

namespace tfreplay {
namespace {

// The name comes from the log, so it must not lead out of the folder.
fs::path FolderOfModel(const fs::path& folder, const std::string& model) {
  const std::vector<fs::path> children = Children(folder);
  const auto found = std::ranges::find_if(children, [&](const fs::path& child) {
    return child.filename() == model && FindSavedModel(child);
  });
  return found != children.end() ? *found : fs::path();
}

}  // namespace

std::string ServedVersion::ToString() const {
  const std::string name = model.empty() ? "the model" : model;
  return version ? fmt::format("version {} of {}", *version, name) : name;
}

ServedVersion ServedVersionOf(const tf::PredictionLog& entry) {
  const tf::MultiInferenceLog& multi = entry.multi_inference();
  const tf::ServedModel* none = &tf::ServedModel::default_instance();
  ServedVersion served;
  for (const tf::ServedModel* named :
       {&entry.predict().response().model(), &entry.classify().response().model(),
        &entry.regress().response().model(), &entry.session_run().response().model(),
        multi.response().results().empty() ? none : &multi.response().results(0).model(),
        &entry.metadata().model(), &entry.predict().request().model(),
        &entry.classify().request().model(), &entry.regress().request().model(),
        &entry.session_run().request().model(),
        multi.request().tasks().empty() ? none : &multi.request().tasks(0).model()}) {
    if (served.model.empty()) served.model = named->name();
    if (!served.version && named->has_version()) served.version = named->version().value();
  }
  return served;
}

fs::path FolderOfVersion(const fs::path& folder, const ServedVersion& served,
                         const std::set<ServedVersion>& all) {
  const fs::path named = FolderOfModel(folder, served.model);
  const auto other = std::ranges::find_if(all, [&](const ServedVersion& one) {
    return !one.model.empty() && !served.model.empty() && one.model != served.model;
  });
  if (named.empty() && other != all.end()) {
    throw Error(fmt::format(
        "the log has requests for {} and for {}, and {} has no folder {}; give --model the folder "
        "that holds one for each model",
        served.model, other->model, folder.native(), served.model));
  }
  const fs::path& base = named.empty() ? folder : named;
  const std::map<uint64_t, fs::path> versions = NumberedVersionsIn(base);
  if (!served.version || versions.empty()) return base;
  if (const auto found = versions.find(*served.version); found != versions.end())
    return found->second;
  throw Error(fmt::format(
      "the log has requests that {} answered, and {} lacks that version; put it back, or run them "
      "on another, as with --model {}",
      served.ToString(), base.native(), ShellQuoted(versions.rbegin()->second.native())));
}

}  // namespace tfreplay
