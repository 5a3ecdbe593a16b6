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

// Returns nothing for a kind of request that is not a single call, such as a streamed one. It moves
// the tensors out of `entry`. Throws Error if the request does not fit the signatures.
std::optional<LoggedCall> ReadLoggedCall(tf::PredictionLog& entry,
                                         const std::map<std::string, ModelSignature>& signatures,
                                         TensorTaker& take);

// A logged response does not say whether a regression's output had the shape [n] or [n,1]. If the
// signature does not say either, this adds a Reshape to [n], and makes that the signature's output.
void FlattenRegressions(tf::MetaGraphDef& meta_graph);

}  // namespace tfreplay
