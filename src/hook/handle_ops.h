// Tells from TensorFlow's own op registry which nodes take state as an input.
#pragma once

#include "abi/node_view.h"

namespace tfreplay::hook {

// Whether any input of the node may be a resource or a reference. True for an unknown op.
// Thread-safe.
bool TakesHandle(const abi::NodeView& node);

// What its OpDef says. True for an op that is not known.
bool IsMarkedStateful(std::string_view op);

}  // namespace tfreplay::hook
