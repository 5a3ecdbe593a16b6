// Converts one call to and from one record of a stock log, which is what TensorFlow itself writes
// to TF_REPLAY_LOG_FILE.
#pragma once

#include <optional>
#include <string>

#include "tensor/tensor_proto.h"
#include "tfreplay/call.h"

namespace tfreplay {

// The log names sessions and handles as TensorFlow did.
struct StockCall {
  std::string session;
  std::string handle;  // The callable or partial run that it uses or makes.
  int64_t start_ns = 0;
  int64_t end_ns = 0;
  Request request;
  Response response;
};

// Returns a call's start and end without parsing its tensors, or nothing if `record` is not a call.
std::optional<std::pair<int64_t, int64_t>> PeekStockTimes(const std::string& record);

// Throws Error if the record makes no sense.
StockCall ParseStockCall(std::string record, TensorTaker& take);

// Nothing for a kind of call that the log has no record for. Throws Error past 2 GiB.
std::optional<std::string> FormatStockCall(const StockCall& call);

}  // namespace tfreplay
