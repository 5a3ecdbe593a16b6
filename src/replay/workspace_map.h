// A gradient's kernel can read only the workspace that its own setup's forward kernel wrote. So
// where the program passed a workspace from one call to another, a replay passes its own instead of
// the recorded one. That also puts the workspace to the test, through the gradient.
#pragma once

#include <deque>
#include <utility>

#include "tfreplay/tensor.h"

namespace tfreplay {

// It keeps only the latest workspaces. Not thread-safe.
class WorkspaceMap {
 public:
  void Learn(const Tensor& recorded, const Tensor& replayed);
  // Leaves the feed as it is, unless it is a recorded workspace that was learnt.
  void Translate(Tensor& feed) const;

 private:
  std::deque<std::pair<uint64_t, Tensor>> latest_;  // By the recorded one's hash, newest first.
  size_t bytes_ = 0;
};

}  // namespace tfreplay
