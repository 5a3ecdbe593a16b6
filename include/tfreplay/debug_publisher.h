// Sends watched tensors to any number of URLs, in the protocol of TensorFlow's debugger.
//
//   file://ROOT             TensorFlow's layout: a file for each tensor, and a root for each run.
//   grpc://HOST:PORT[/PATH] An EventListener, such as `tfreplay listen`.
//   memcbk://KEY            The callback that is registered under KEY.
//   PATH                    One compact, indexed file, which `tfreplay inspect` reads.
//
// A URL that fails never stops the others. Each method returns the errors of all that failed in it,
// and such a URL is left out for the rest of that run. Nothing throws.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "tfreplay/status.h"
#include "tfreplay/tensor_summary.h"

namespace tfreplay {

// Names one watch: an output of a node, and the debug op that is applied to it.
struct WatchKey {
  std::string node;
  int32_t slot = 0;
  std::string debug_op = "DebugIdentity";

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const WatchKey&) const = default;
  // "NODE:SLOT:DEBUG_OP".
  [[nodiscard]] std::string ToString() const;
};

struct DebugTensor {
  WatchKey key;
  Tensor value;  // Opaque for a variable that has none yet.
  std::string device = "/job:localhost/replica:0/task:0/device:CPU:0";
  int64_t time_us = 0;  // Since the Unix epoch; 0 is now.
  // TensorFlow's protocol does not carry the fields below.
  std::string op;
  int64_t iteration = -1;                // Of the loop around it, if any.
  std::optional<TensorSummary> summary;  // If it is not given, it is computed where it is needed.
};

// Describes one run, with the fields of tfdbg's core metadata.
struct CoreMetadata {
  int64_t global_step = -1;
  int64_t session_run_index = 0;
  int64_t executor_step_index = 0;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<std::string> target_nodes;
};

// Whether a server wants a watch's tensors, with TensorFlow's numbers. kReadWrite is a breakpoint:
// publishing then waits for the server's reply.
enum class GateState { kDisabled = 1, kReadOnly = 2, kReadWrite = 3 };

struct PublisherOptions {
  std::vector<std::string> urls;
  // If set, a grpc:// URL gets a tensor only once its server has opened that key's gate.
  bool gated = false;
  // The disk budget, for all files together. By default $TFDBG_DISK_BYTES_LIMIT, or 100 GiB.
  std::optional<uint64_t> max_bytes;
  bool overwrite = false;   // Replaces earlier dumps, and nothing else.
  bool single_run = false;  // A file:// root holds one run. Otherwise run N goes to ROOT/run_N.
  double connect_seconds = 5;
  // How long a server may take to accept or answer a message. There is no limit at a breakpoint.
  double stall_seconds = 60;
};

// Publishes the graphs and tensors of one run. One thread at a time may use it, and it must not
// outlive its publisher.
class DebugRun {
 public:
  virtual ~DebugRun() = default;

  // Takes a device's GraphDef, which replaces any earlier one.
  virtual Status PublishGraph(const std::string& device, const std::string& graph_def) = 0;
  // `replacement`, which may be null, gets the tensor that a server sent back at a breakpoint.
  virtual Status Publish(const DebugTensor& tensor, std::optional<Tensor>* replacement) = 0;
  // Waits until every URL has received what was published. The destructor does that too, but cannot
  // report errors.
  virtual Status Close() = 0;
};

// Thread-safe. Several runs may be open at once.
class DebugPublisher {
 public:
  // A bad URL, or a dump that is in the way, gives InvalidArgument. No server is contacted yet.
  static Status New(const PublisherOptions& options, std::unique_ptr<DebugPublisher>* publisher);
  virtual ~DebugPublisher() = default;

  // `run` is set even after an error, and serves the other URLs. Runs are numbered from 1, unless
  // the caller gives each a number of its own.
  virtual Status BeginRun(const CoreMetadata& metadata, std::unique_ptr<DebugRun>* run,
                          std::optional<uint64_t> number = {}) = 0;

  // The most open state that any URL has for this key. At kDisabled no URL wants the tensor, so the
  // caller need not read it at all.
  [[nodiscard]] virtual GateState GateOf(const WatchKey& key) const = 0;
  // Goes up whenever a gate changes.
  [[nodiscard]] virtual uint64_t gate_changes() const = 0;

  // The bytes that count against the disk budget. Once the budget has refused a write
  // (ResourceExhausted), it refuses all writes until it is reset.
  [[nodiscard]] virtual uint64_t disk_bytes() const = 0;
  virtual void ResetDiskBudget() = 0;

  // Call it after the last run is closed. The destructor does that too, but cannot report errors.
  virtual Status Close() = 0;
};

// The callback runs on the publishing thread, and must copy any bytes that it keeps. An empty one
// removes the key. Publishing to a key that has none gives NotFound.
void RegisterDebugCallback(const std::string& key,
                           std::function<void(const DebugTensor&)> callback);

}  // namespace tfreplay
