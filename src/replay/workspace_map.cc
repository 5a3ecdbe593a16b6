#include "replay/workspace_map.h"

#include <algorithm>
#include <functional>
#include <string>

namespace tfreplay {
namespace {

uint64_t HashOfWorkspace(const Tensor& workspace) {
  return std::hash<std::string_view>()(workspace.bytes()) ^
         std::hash<std::string>()(TypeText(workspace));
}

}  // namespace

void WorkspaceMap::Learn(const Tensor& recorded, const Tensor& replayed) {
  constexpr size_t kMostWorkspaces = 4096;
  constexpr size_t kMostWorkspaceBytes = size_t{256} << 20;
  if (recorded.dtype() != replayed.dtype() || !replayed.has_value()) return;
  // The copy keeps the rest of the reply from staying in memory.
  latest_.emplace_front(
      HashOfWorkspace(recorded),
      Tensor(replayed.dtype(), replayed.shape(), Bytes::Own(std::string(replayed.bytes()))));
  bytes_ += replayed.bytes().size();
  while (latest_.size() > kMostWorkspaces || (bytes_ > kMostWorkspaceBytes && latest_.size() > 1)) {
    bytes_ -= latest_.back().second.bytes().size();
    latest_.pop_back();
  }
}

void WorkspaceMap::Translate(Tensor& feed) const {
  const auto found =
      std::ranges::find(latest_, HashOfWorkspace(feed), &std::pair<uint64_t, Tensor>::first);
  if (found != latest_.end()) feed = found->second;
}

}  // namespace tfreplay
