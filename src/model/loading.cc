#include "model/loading.h"

#include <algorithm>

#include "graph/tensor_name.h"

namespace tfreplay {
namespace {

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// A training folder's "checkpoint" file starts with: model_checkpoint_path: "PREFIX"
fs::path LatestIn(const fs::path& folder) {
  const std::string state = Exists(folder / "checkpoint") ? ReadFile(folder / "checkpoint") : "";
  const size_t first = state.find('"') + 1;
  return folder / fs::path(state.substr(first, state.find('"', first) - first)).filename();
}

fs::path CheckpointPrefix(const std::string& given) {
  std::error_code ignored;
  fs::path prefix = fs::is_directory(given, ignored) ? LatestIn(given) : fs::path(given);
  const std::string extension = prefix.extension();
  if (extension == ".index" || extension == ".meta" || extension.starts_with(".data-"))
    prefix.replace_extension();
  // The oldest format is one file, named by the prefix itself.
  if (!Exists(prefix.string() + ".index") && !fs::is_regular_file(prefix, ignored)) {
    throw Error("there is no checkpoint at " + given +
                "; name its prefix, as in model.ckpt for model.ckpt.index");
  }
  return fs::absolute(prefix);
}

std::optional<fs::path> OwnCheckpoint(const ModelFile& model) {
  const fs::path prefix = model.kind == "SavedModel"
                              ? model.path.parent_path() / "variables/variables"
                              : fs::path(model.path).replace_extension();
  if (model.kind == "GraphDef" || !Exists(prefix.string() + ".index")) return std::nullopt;
  return prefix;
}

tf::SaverDef SaverOf(const ModelFile& model) {
  if (!model.meta_graph.saver_def().restore_op_name().empty()) return model.meta_graph.saver_def();
  tf::SaverDef saver;
  saver.set_filename_tensor_name("save/Const:0");
  saver.set_restore_op_name("save/restore_all");
  const auto& nodes = model.meta_graph.graph_def().node();
  if (std::ranges::none_of(
          nodes, [&](const auto& node) { return node.name() == saver.restore_op_name(); })) {
    throw Error(
        model.path.string() +
        " has no Saver to restore a checkpoint with; name the checkpoint's .meta file instead");
  }
  return saver;
}

const tf::CollectionDef& Collection(const tf::MetaGraphDef& meta_graph, const std::string& name) {
  const auto found = meta_graph.collection_def().find(name);
  return found != meta_graph.collection_def().end() ? found->second
                                                    : tf::CollectionDef::default_instance();
}

// A run that feeds each asset's present path.
Request WithAssets(const ModelFile& model) {
  std::vector<tf::AssetFileDef> assets(model.meta_graph.asset_file_def().begin(),
                                       model.meta_graph.asset_file_def().end());
  if (assets.empty()) {
    for (const auto& any : Collection(model.meta_graph, "saved_model_assets").any_list().value()) {
      if (!assets.emplace_back().ParseFromString(any.value())) assets.pop_back();
    }
  }
  Request request{.kind = CallKind::kRun};
  for (const tf::AssetFileDef& asset : assets) {
    if (std::ranges::count(request.feed_names, asset.tensor_info().name()) > 0) continue;
    request.feed_names.push_back(asset.tensor_info().name());
    request.feeds.push_back(
        Tensor::FromString((model.path.parent_path() / "assets" / asset.filename()).native()));
  }
  return request;
}

std::vector<std::string> InitNodes(const ModelFile& model, Tables tables) {
  const tf::MetaGraphDef& meta_graph = model.meta_graph;
  std::vector<std::string> nodes;
  if (const auto init = meta_graph.signature_def().find("__saved_model_init_op");
      init != meta_graph.signature_def().end()) {
    for (const auto& [key, info] : init->second.outputs())
      nodes.emplace_back(TensorName::Parse(info.name()).node);
  }
  std::vector<std::string> collections = {"saved_model_main_op", "legacy_init_op"};
  if (model.kind != "SavedModel" && tables == Tables::kNeeded)
    collections.emplace_back("table_initializer");
  for (const std::string& collection : collections) {
    if (!nodes.empty()) break;
    for (const std::string& name : Collection(meta_graph, collection).node_list().value())
      nodes.emplace_back(TensorName::Parse(name).node);
  }
  return nodes;
}

}  // namespace

Loading PlanLoading(const ModelFile& model, const std::string& checkpoint, Tables tables) {
  Loading loading{.folders = {model.path.parent_path()}};
  const Request with_assets = WithAssets(model);
  const auto prefix = checkpoint.empty() ? OwnCheckpoint(model) : CheckpointPrefix(checkpoint);
  if (prefix && (!checkpoint.empty() || model.meta_graph.has_saver_def())) {
    const tf::SaverDef saver = SaverOf(model);
    Request& restore = loading.calls.emplace_back(with_assets);
    restore.feed_names.push_back(saver.filename_tensor_name());
    restore.feeds.push_back(Tensor::FromString(prefix->native()));
    restore.targets = {std::string(TensorName::Parse(saver.restore_op_name()).node)};
    loading.folders.push_back(prefix->parent_path());
  }
  if (auto nodes = InitNodes(model, tables); !nodes.empty())
    loading.calls.emplace_back(with_assets).targets = std::move(nodes);
  return loading;
}

}  // namespace tfreplay
