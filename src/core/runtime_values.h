// What a Runtime (runtime/runtime.h) is asked to do, and what it answers, as plain data. It stands
// this low because the worker uses it too. How it crosses a socket is the business of ipc/ alone.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "tfreplay/call.h"
#include "tfreplay/outside_value.h"

namespace tfreplay {

// What a runtime is, and what it can do. It does not change once the runtime has started.
struct RuntimeInfo {
  std::string version;
  std::string op_list;        // OpList, of all the ops that it has.
  std::string place;          // Where its ops run. Empty for this machine.
  bool known_layout = false;  // Whether abi/layout.cc knows this build's C++ classes.
  bool has_onednn_switch = false;
  bool has_eager = false;
  bool takes_supplies = false;  // Whether calls may come with a Supply.
  bool landlock = false;        // Whether the kernel confines its files.
  bool seccomp = false;         // Whether the kernel closes the network to it.
  // KernelList, of the kernels that came with TensorFlow. See Launch::lists_kernels.
  std::string kernel_list;
  std::string library;        // The path of its TensorFlow, if it is a worker.
  std::string device_plugin;  // The path of a loaded library that brings a device.
  int32_t physical_gpus = 0;  // Also 0 if the build cannot tell.
};

// An attr of each node of a dataset's function that is to be run by itself.
constexpr const char* kInvocationMark = "_tfreplay_invocation";

// The recorded values that one call may take from outside its graph. A kind of value that has a
// `gives_` flag is given only on request; the rest, such as Python's results and readings, always.
// Calls with supplies must not overlap.
struct Supply {
  std::vector<OutsideValue> values;
  bool gives_draws = false;
  bool gives_seeded_draws = false;
  bool gives_iterators = false;
  bool gives_queues = false;
  bool is_unfinished = false;  // Where the values end, the real kernels take over.
  // It serves only the nodes that have kInvocationMark. A pipeline of the program's may
  // be running the same function meanwhile.
  bool is_invocation = false;
  bool gives_reductions = false;
  bool gives_loop_turns = false;
  bool gives_collectives = false;

  [[nodiscard]] bool Gives(const OutsideValue& value) const {
    switch (value.kind) {
      case OutsideKind::kIterator:
        return gives_iterators;
      case OutsideKind::kReduction:
        return gives_reductions;
      case OutsideKind::kLoopTurn:
        return gives_loop_turns;
      case OutsideKind::kCollective:
        return gives_collectives;
      case OutsideKind::kQueue:
        return gives_queues;
      case OutsideKind::kDraws:
        return gives_draws;
      // A dataset that runs for real keeps its own count.
      case OutsideKind::kSeededDraws:
        return gives_seeded_draws && (value.direct || gives_iterators);
      default:
        return true;
    }
  }
};

// Which of a Supply's values the call took, and what it handed over for each.
struct SupplyUse {
  struct Taken {
    uint64_t value = 0;          // Its place in the supply.
    std::vector<Tensor> inputs;  // Empty if they are bit for bit the recorded ones.
  };
  struct Op {
    std::string node;
    std::string op;
  };

  std::vector<Taken> taken;
  std::optional<Op> unsupplied;        // It failed for want of a value.
  std::optional<Op> guessed;           // It may have got another value than it had.
  std::optional<Op> unrecorded_write;  // It wrote something that no recorded value shows.
  // It fed a dataset when it was recorded, and no op of its kind took the same inputs now.
  std::optional<Op> unmet_input;
};

// Runs a call again and again, with no round trip between the runs.
struct Burst {
  uint32_t most_runs = 1;          // On each thread.
  int64_t longest_ns = INT64_MAX;  // After that, no run starts but a thread's first.
  uint32_t threads = 1;            // One, if the call has a supply.
  bool keeps_outputs = false;
};

// What a worker drives. The last two are model runtimes: they hold one model from a file, and their
// calls are Runs that name its inputs and outputs.
enum class Product : uint8_t { kTensorFlow, kOnnxRuntime, kLiteRt };

constexpr const char* ProductName(Product product) {
  if (product == Product::kTensorFlow) return "TensorFlow";
  return product == Product::kOnnxRuntime ? "ONNX Runtime" : "LiteRT";
}

// Replaces the model that a model runtime holds.
struct ModelLoad {
  std::string path;
  int32_t threads = 0;  // 0 leaves it to the runtime.

  // For ONNX Runtime.
  int32_t optimization = 0;    // Its GraphOptimizationLevel.
  std::string optimized_copy;  // If set, it writes the optimised model there.

  // For LiteRT.
  std::string kernels;      // Its kernel_mode.
  std::string options_key;  // What this version calls the CPU's options.
  // Where the file marks a tensor as a state. LiteRT's reader refuses those, and its kernels do
  // not.
  std::vector<uint64_t> state_marks;
};

// What loading did, which shows whether the settings took effect.
struct ModelUse {
  bool is_delegated = false;  // XNNPACK runs all of it.
  int32_t started_threads = 0;
};

struct RuntimeCall {
  CallId id = CallId::kNone;
  // The runtime starts no further command until this one is done. Sent in a row, such calls run
  // back to back with no round trip between them.
  bool in_order = false;
  Request request;
  std::optional<Supply> supply;
  bool times_kernels = false;  // The response's RunMetadata then holds their times.
  std::optional<Burst> burst;  // It stops at an error, which is then the response.
  bool is_watched = false;
  std::string kernel_order;                 // To keep to. The response repeats it if it was kept.
  std::vector<std::string> ordered_nodes;   // For a new session: those of all its calls' orders.
  std::vector<std::string> racing_fetches;  // Each is also fetched before and after the call.
  std::optional<ModelLoad> model;           // If set, it takes the place of the request.
};

// Counts the bytes of the tensors in host memory.
struct MeterMemory {
  enum class Action : uint8_t { kStart, kStop, kClearPeak };
  Action action = Action::kStart;
};

struct ReleaseHandles {
  CallId session = CallId::kNone;
  std::vector<HandleId> handles;
};

struct DeleteSession {
  CallId session = CallId::kNone;
};

struct ChangeDirectory {
  std::string path;
};

using RuntimeCommand =
    std::variant<RuntimeCall, DeleteSession, ChangeDirectory, ReleaseHandles, MeterMemory>;

// A real path that a confined TensorFlow asked for.
struct FileNote {
  enum class Kind : uint8_t {
    // Not allowed, and so said not to exist.
    kRefusedProbe,
    kRefusedFile,
    kRefusedFolder,
    // Allowed.
    kMissing,
    kRead,
    kListed,
    kOtherFileSystem,  // Such as ram:// or gs://, of which a recording holds nothing.
  };
  Kind kind = Kind::kRefusedProbe;
  std::string path;
  int64_t modified_ns = 0;
  std::string asked;  // The path as the graph gave it, made absolute.

  bool operator==(const FileNote&) const = default;
};

// The kernels that XLA's auto-clustering puts in the place of a graph's nodes.
inline bool RunsXlaCluster(std::string_view op) { return op == "_XlaRun" || op == "XlaLaunch"; }

// What `precision=float64` made of the arithmetic that a call needs.
struct Float64Use {
  bool has_widened = false;
  std::set<std::string> narrow_ops;  // TensorFlow cannot run these in float64.
};

struct RuntimeReply {
  CallId id = CallId::kNone;
  int64_t duration_ns = 0;
  Response response;
  std::vector<FileNote> file_notes;  // Since the previous reply.
  SupplyUse supply_use;
  int64_t start_ns = 0;          // Since the Unix epoch.
  std::vector<int64_t> run_ns;   // Of a burst, whose whole time is `duration_ns`.
  int64_t peak_bytes = -1;       // Since the last MeterMemory; -1 if they are not counted.
  bool ran_xla_cluster = false;  // Since the previous reply. See Launch::notes_xla_clusters.
  Float64Use float64;            // Filled in by runtime/float64_launcher.h, and not by a worker.
  // The call's racing fetches. Empty if they could not be fetched.
  std::vector<Tensor> before_call;
  std::vector<Tensor> after_call;
  ModelUse model_use;
};

}  // namespace tfreplay
