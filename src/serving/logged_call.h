// Turns a request to TensorFlow Serving into the Session call that the server makes for it.
#pragma once

#include <optional>

#include "model/interface.h"
#include "tensor/tensor_proto.h"
#include "tfreplay/call.h"

namespace tfreplay {
namespace tf {
class PredictionLog;
}

struct LoggedCall {
  Request request{.kind = CallKind::kRun};
  Response response;  // Not known unless it was logged.
};

// Nothing for a kind of request that is no single call. It takes the tensors out of `entry`. Throws
// Error if the request does not fit the signatures.
std::optional<LoggedCall> ReadLoggedCall(tf::PredictionLog& entry,
                                         const std::map<std::string, ModelSignature>& signatures,
                                         TensorTaker& take);

// A response does not say whether a regression gave [n] or [n,1]. Where the signature does not
// either, this adds a node that flattens the output, and puts that in its place.
void FlattenRegressions(tf::MetaGraphDef& meta_graph);

}  // namespace tfreplay
