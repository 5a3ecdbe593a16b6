#include "replay/handle_map.h"

#include "proto/graph.pb.h"

namespace tfreplay {

void HandleMap::Learn(const Tensor& recorded, const Tensor& replayed) {
  const auto from = recorded.Strings();
  const auto to = replayed.Strings();
  if (from.size() != 1 || to.size() != 1) return;
  replacements_[std::string(from[0])] = to[0];
  // Python feeds a tensor handle back by the name inside the resource.
  tf::ResourceHandleProto old_resource;
  tf::ResourceHandleProto new_resource;
  if (recorded.dtype() == DType::kResource && old_resource.ParseFromString(std::string(from[0])) &&
      new_resource.ParseFromString(std::string(to[0])) &&
      old_resource.container() == "TensorHandle") {
    replacements_[old_resource.name()] = new_resource.name();
  }
}

void HandleMap::Translate(Tensor& feed) const {
  if (replacements_.empty() || !feed.holds_strings() || !feed.has_value() ||
      feed.element_count() != 1)
    return;
  const auto found = replacements_.find(std::string(feed.Strings().front()));
  if (found != replacements_.end())
    feed = Tensor::FromStrings(feed.shape(), {{found->second}}, feed.dtype());
}

}  // namespace tfreplay
