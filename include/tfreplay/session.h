// A TensorFlow session in a process of its own, on any installed TensorFlow.
//
// Every method is thread-safe, and none throws. If TensorFlow crashes, the calls in flight return
// Aborted; if a call outlasts its timeout, TensorFlow is stopped and the call returns
// DeadlineExceeded. Either way later calls return Aborted, and a new Session is needed.
//
// Graphs, options and metadata are TensorFlow's protocol buffers, serialised. Output arguments are
// cleared when a call fails, and may be null.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tfreplay/call.h"
#include "tfreplay/setup.h"

namespace tfreplay {

struct SessionOptions {
  Setup setup;
  std::string config;  // ConfigProto. The setup's settings override it.
  std::string target;
  // The limit for each call. A longer timeout_in_ms in the call's RunOptions extends it.
  double timeout_seconds = 600;
  // How long Close waits for kernels that cancelling does not stop.
  double close_timeout_seconds = 10;

  // If set, the session records itself there. The file is finished by Close.
  std::filesystem::path record_to;
  bool overwrite_recording = false;

  // If set, the graph can read only these folders, has no network, and what it writes is thrown
  // away. For graphs that are not your own.
  std::optional<std::vector<std::filesystem::path>> confine_to;
};

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

struct CallableHandle {
  CallId maker = CallId::kNone;
};

struct PartialRunHandle {
  CallId maker = CallId::kNone;
};

class Session {
 public:
  // A setup or a path that cannot be used gives InvalidArgument.
  static Status New(const SessionOptions& options, std::unique_ptr<Session>* session);

  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  // Closes the session. No call may be in flight.
  virtual ~Session();

  Status Create(const std::string& graph_def);
  Status Extend(const std::string& graph_def);
  // Of these options only timeout_in_ms has an effect, as in TensorFlow.
  Status Create(const std::string& run_options, const std::string& graph_def);
  Status Extend(const std::string& run_options, const std::string& graph_def);

  Status Run(const NamedTensors& feeds, const std::vector<std::string>& fetches,
             const std::vector<std::string>& targets, std::vector<Tensor>* outputs);
  virtual Status Run(const std::string& run_options, const NamedTensors& feeds,
                     const std::vector<std::string>& fetches,
                     const std::vector<std::string>& targets, std::vector<Tensor>* outputs,
                     std::string* run_metadata);

  Status PRunSetup(const std::vector<std::string>& feeds, const std::vector<std::string>& fetches,
                   const std::vector<std::string>& targets, PartialRunHandle* handle);
  Status PRun(PartialRunHandle handle, const NamedTensors& feeds,
              const std::vector<std::string>& fetches, std::vector<Tensor>* outputs);

  // The CallableOptions carry the RunOptions, and may carry tensor connections.
  virtual Status MakeCallable(const std::string& callable_options, CallableHandle* handle);
  virtual Status RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                             std::vector<Tensor>* outputs, std::string* run_metadata = nullptr);
  virtual Status ReleaseCallable(CallableHandle handle);

  Status ListDevices(std::vector<Device>* devices);

  // Clears the named resource containers of the session's target; with none, the default one.
  // TensorFlow closes a local session in doing so.
  Status Reset(const std::vector<std::string>& containers);

  // Cancels the calls in flight and waits for them. Later calls return Cancelled. Reports, as
  // DataLoss, a recording that could not be written; that never fails any other call.
  Status Close();
  Status Close(const std::string& run_options);

  [[nodiscard]] const std::string& tensorflow_version() const;

 protected:
  // Takes over a session that has no call in flight.
  explicit Session(std::unique_ptr<Session> other);

 private:
  class Impl;
  explicit Session(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace tfreplay
