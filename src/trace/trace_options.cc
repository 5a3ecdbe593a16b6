#include "trace/trace_options.h"

#include "core/proto_fields.h"
#include "proto/config.pb.h"

namespace tfreplay {

TraceLevel TraceLevelOf(const std::string& run_options) {
  return static_cast<TraceLevel>(IntegerField(run_options, tf::RunOptions::kTraceLevelFieldNumber));
}

// Of two values for one field, the last counts.
std::string WithTraceLevel(const std::string& run_options, TraceLevel level) {
  std::string merged = run_options;
  AppendIntegerField(merged, tf::RunOptions::kTraceLevelFieldNumber, static_cast<uint64_t>(level));
  return merged;
}

std::string RunOptionsOf(const std::string& callable_options) {
  return std::string(BytesField(callable_options, tf::CallableOptions::kRunOptionsFieldNumber));
}

std::string WithRunOptions(const std::string& callable_options, const std::string& run_options) {
  std::string merged = WithoutField(callable_options, tf::CallableOptions::kRunOptionsFieldNumber);
  AppendBytesField(merged, tf::CallableOptions::kRunOptionsFieldNumber, run_options);
  return merged;
}

}  // namespace tfreplay
