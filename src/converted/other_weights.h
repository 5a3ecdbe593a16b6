// Tells whether some nodes of a converted model hold other weights than TensorFlow's ops.
#pragma once

#include "converted/reference_run.h"

namespace tfreplay {

struct OtherWeights {
  int reader = 0;  // The value whose op reads TensorFlow's.
  std::string ours;
  std::string theirs;
};

// Converters transpose weights, and fold a scale for each channel into them, so neither counts.
// Returns nothing unless it is sure.
std::optional<OtherWeights> FindOtherWeights(const ConvertedFile& file,
                                             const std::vector<int>& nodes, ReferenceRun& reference,
                                             const std::vector<int>& places);

// The nodes, and before them those that only prepare their constants.
std::vector<int> WithConstantNodes(const ModelGraph& graph, const std::vector<int>& nodes);

}  // namespace tfreplay
