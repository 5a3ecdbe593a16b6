// Turns a sampled invocation of a dataset's function into a Session's graph and a Run.
//
// The graph maps the function over a dataset of one element. tf.data then instantiates it as it did
// for the program, whereas a plain call would be inlined, and rewritten by Grappler and for oneDNN.
#pragma once

#include <optional>

#include "tfreplay/recording.h"

namespace tfreplay {

// A plain call is for looking inside the function, which its dataset would hide.
enum class Invoker { kDataset, kPlainCall };

// The graph serves every invocation of that function. Nothing if the function was not recorded.
std::optional<std::string> GraphToInvoke(const DatasetInvocation& invocation,
                                         Invoker invoker = Invoker::kDataset);

struct InvokingRun {
  Request request;  // Without its session.
  Response expected;
};
// Nothing if an input was not recorded.
std::optional<InvokingRun> RunToInvoke(const DatasetInvocation& invocation);

// "Dataset_map_augment_12", which is also the name of the node that gives the results.
std::string DatasetFunctionLabel(std::string_view name);

}  // namespace tfreplay
