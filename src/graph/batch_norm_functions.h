// TensorFlow has no float64 kernel for a fused batch norm or its gradient, yet they are where many
// models round the most. This spells them out as functions of plain ops that compute in float64.
#pragma once

#include "graph/op_table.h"

namespace tfreplay {

// Turns each such node, in the graph or its functions, into a call with the same name, inputs and
// outputs. Adds the functions to the graph's library; equal names stand for equal functions.
void ExpandBatchNorms(tf::GraphDef& graph, const OpTable& ops);

}  // namespace tfreplay
