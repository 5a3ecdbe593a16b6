// Describes one call to TensorFlow as plain data: a Request and its Response. TensorFlow's protocol
// buffers appear as serialised bytes, so that this library can live beside any protobuf runtime.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tfreplay/status.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

// Calls are numbered from 1, in the order in which they began. A session, an eager context, a
// callable or a partial run is named by the call that made it.
enum class CallId : uint64_t { kNone = 0 };

constexpr uint64_t Number(CallId id) { return static_cast<uint64_t>(id); }

// A resource or variant that an eager op made, and that the program holds. Unique in its process.
enum class HandleId : uint64_t { kNone = 0 };

constexpr HandleId Offset(HandleId first, size_t index) {
  return HandleId{static_cast<uint64_t>(first) + index};
}

// Both ends are included.
struct CallRange {
  uint64_t first = 1;
  uint64_t last = UINT64_MAX;

  bool operator==(const CallRange&) const = default;
  [[nodiscard]] bool Contains(CallId id) const { return first <= Number(id) && Number(id) <= last; }
};

// The numbers are stored in recordings.
enum class CallKind : int32_t {
  kUnknown = 0,
  kNewSession = 1,
  kCreate = 2,
  kExtend = 3,
  kRun = 4,
  kPRunSetup = 5,
  kPRun = 6,
  kMakeCallable = 7,
  kRunCallable = 8,
  kReleaseCallable = 9,
  kListDevices = 10,
  kReset = 11,
  kClose = 12,
  kFinalize = 13,
  // Eager execution. An eager context stands where a session does.
  kNewContext = 14,
  kAddFunction = 15,
  kExecute = 16,
  kClearCaches = 17,
  kRemoveFunction = 18,
  kConfigure = 19,
  // A stretch of eager code. Its graph lists the ops in the order in which they ran. It fetches the
  // tensors that left it, and its targets are the ops that have no output.
  kEagerOps = 20,
};

// "Run", "MakeCallable", and so on.
std::string_view CallKindName(CallKind kind);

// Whether calls of this kind run ops in an eager context, and so name resources by handles.
constexpr bool RunsEagerly(CallKind kind) {
  return kind == CallKind::kExecute || kind == CallKind::kEagerOps;
}

// Whether calls of this kind run part of a graph.
constexpr bool RunsGraph(CallKind kind) {
  return kind == CallKind::kRun || kind == CallKind::kPRun || kind == CallKind::kRunCallable ||
         RunsEagerly(kind);
}

struct Device {
  std::string name;
  std::string type;
  int64_t memory_bytes = 0;
};

// The arguments of one call. Each kind of call uses the fields that its TensorFlow counterpart
// takes, and leaves the others empty.
struct Request {
  CallKind kind = CallKind::kUnknown;
  CallId session = CallId::kNone;
  CallId handle = CallId::kNone;  // The callable or partial run.
  std::string target;  // The Session's target, such as "grpc://host:port". Empty if it is local.
  std::string config;  // ConfigProto.
  // GraphDef. For AddFunction it holds the functions; for Execute, the op as its one node;
  // for EagerOps, a Placeholder for each feed and then the ops.
  std::string graph;
  std::optional<std::string> run_options;  // RunOptions.
  std::string callable_options;            // CallableOptions.
  std::vector<std::string> feed_names;
  std::vector<std::string> fetch_names;
  std::vector<std::string> targets;  // Nodes to run; Reset's containers; an eager op or function.
  std::vector<Tensor> feeds;
  bool wants_metadata = false;

  // For Execute and EagerOps: which feeds are handles. Such a feed's tensor is opaque, and any
  // other feed has kNone here. The list is empty, or as long as `feeds`.
  std::vector<HandleId> feed_handles;
  int32_t output_count = 0;
  // Output i, if it is a handle or is kept, has the id Offset(first_output, i).
  HandleId first_output = HandleId::kNone;

  std::map<std::string, bool> switches;  // For Configure, and for a Session's runs.

  // For Execute: how many of the last outputs are kept, and so are opaque. A large tensor that many
  // EagerOps calls take is fed once, to an Identity, whose output they then take by its handle.
  int32_t kept_outputs = 0;
  // For AddFunction, Execute and EagerOps: a GraphDebugInfo with the file and line at which the
  // program made each node. It may lack any of them.
  std::string places;

  [[nodiscard]] bool Keeps(size_t output) const {
    return kept_outputs > 0 && output + kept_outputs >= static_cast<size_t>(output_count);
  }
  [[nodiscard]] HandleId FeedHandle(size_t index) const {
    return index < feed_handles.size() ? feed_handles[index] : HandleId::kNone;
  }
};

// How much of a call's result its source knows. The numbers are stored in recordings.
enum class Known : int32_t {
  kEverything = 0,
  kOnlyThatItFailed = 1,  // A stock log keeps no error code.
  kNothing = 2,           // A model's calls have never run.
};

struct Response {
  Status status;
  Known known = Known::kEverything;
  std::vector<Tensor> outputs;
  std::string run_metadata;     // RunMetadata.
  std::vector<Device> devices;  // For NewSession, NewContext and ListDevices.
  // The messages of other ops of the call that failed with the same code. TensorFlow reports
  // whichever came first.
  std::vector<std::string> rival_errors;
  // The order in which the call's racing kernels ran, as a serialised KernelOrder. Empty if there
  // were none, or if the order is not known.
  std::string kernel_order;
};

}  // namespace tfreplay
