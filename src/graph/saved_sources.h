// Finds where the tensors of a checkpoint come from. Most are the values that variables keep, which
// snapshots compare anyway. Any other must be checked as it is written.
#pragma once

#include <functional>
#include <set>
#include <string_view>

#include "graph/saved_tensors.h"
#include "graph/tf_messages.h"

namespace tfreplay {

// Finds a node of one graph or function. Returns null for any other name, such as an argument's.
using NodeLookup = std::function<const tf::NodeDef*(std::string_view name)>;

struct SavedSources {
  SavedTensors tensors;
  bool has_argument = false;
};

// `saver` writes a checkpoint, or calls a function that puts its arguments into one.
SavedSources FindSavedSources(const tf::NodeDef& saver, const tf::OpDef& op,
                              const NodeLookup& lookup);

// For the nodes of one function. tf.function gives each write a control input from the earlier
// uses of its variable, so no longer path need be followed.
bool WritesAfterSaving(const std::set<const tf::NodeDef*>& savers,
                       const std::set<const tf::NodeDef*>& writers, const NodeLookup& lookup);

}  // namespace tfreplay
