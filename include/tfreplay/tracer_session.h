// A Session that writes a timeline of each run, for Perfetto or chrome://tracing.
#pragma once

#include <filesystem>
#include <functional>

#include <memory>
#include <string>
#include <vector>
#include "tfreplay/session.h"

namespace tfreplay {

struct TracerOptions {
  std::string output_file_name = "timeline";  // ".json" is added, unless it is there.
  std::filesystem::path output_directory;     // It is made, with its parents.
  // If set, runs write NAME_0.json, NAME_1.json and so on, skipping the names that are taken.
  // Otherwise each run replaces NAME.json.
  bool each_time = false;
  // Gets warnings about disk use, and about traces that cannot be written. By default they go to
  // standard error.
  std::function<void(const std::string&)> warn;
};

// Run and RunCallable are traced, on top of the caller's own RunOptions; a trace level there other
// than FULL_TRACE gives InvalidArgument. Callables, and runs that overlap another, are traced in
// software, so they lack a GPU's own times. TensorFlow cannot trace a partial run. A trace that
// cannot be written changes no result. Thread-safe.
class TracerSession final : public Session {
 public:
  // A folder that cannot be made gives InvalidArgument.
  static Status New(const SessionOptions& options, const TracerOptions& tracing,
                    std::unique_ptr<Session>* session);
  ~TracerSession() override;

  using Session::Run;
  Status Run(const std::string& run_options, const NamedTensors& feeds,
             const std::vector<std::string>& fetches, const std::vector<std::string>& targets,
             std::vector<Tensor>* outputs, std::string* run_metadata) override;
  Status MakeCallable(const std::string& callable_options, CallableHandle* handle) override;
  Status RunCallable(CallableHandle handle, const std::vector<Tensor>& feeds,
                     std::vector<Tensor>* outputs, std::string* run_metadata = nullptr) override;
  Status ReleaseCallable(CallableHandle handle) override;

 private:
  class Writer;
  TracerSession(std::unique_ptr<Session> session, std::unique_ptr<Writer> writer);

  std::unique_ptr<Writer> writer_;
};

}  // namespace tfreplay
