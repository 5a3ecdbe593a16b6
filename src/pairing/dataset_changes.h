// Pairs the functions that the datasets of two runs invoke, and lists how their graphs differ.
#pragma once

#include "pairing/graph_changes.h"
#include "pairing/outline.h"

namespace tfreplay {

struct DatasetChanges {
  // The node of each is named after its function, as "Dataset_map_lambda_9/resize".
  std::vector<GraphChange> changes;
  bool functions_draw = false;  // A function of either run draws random numbers.
};
DatasetChanges FindDatasetChanges(const Outline& first_run, const Outline& second_run);

}  // namespace tfreplay
