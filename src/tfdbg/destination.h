// Declares the Destination, which serves one URL of a DebugPublisher. Each URL scheme has its own
// kind.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tfdbg/disk_budget.h"
#include "tfreplay/debug_publisher.h"

namespace tfreplay {

// `scope` says whether the URL loses only this tensor, or the rest of the run. Any other exception
// counts as Unavailable, for the rest of the run.
struct PublishError : Error {
  enum class Scope { kRun, kTensor };
  PublishError(Code error_code, const std::string& message, Scope error_scope = Scope::kRun)
      : Error(message), code(error_code), scope(error_scope) {}
  Code code;
  Scope scope;
};

// Takes one run for one destination, which must outlive it. One thread at a time uses it. Every
// method may throw.
class RunSink {
 public:
  virtual ~RunSink() = default;
  virtual void PutGraph(const std::string& /*device*/, const std::string& /*graph_def*/) {}
  // Returns the tensor that a server sent back at a breakpoint, if any.
  virtual std::optional<Tensor> Put(const DebugTensor& tensor) = 0;
  virtual void Close() {}
};

// Thread-safe, since several runs may be open at once.
class Destination {
 public:
  virtual ~Destination() = default;
  virtual std::unique_ptr<RunSink> Begin(const CoreMetadata& metadata, uint64_t number) = 0;
  [[nodiscard]] virtual GateState GateOf(const WatchKey& /*key*/) const {
    return GateState::kReadOnly;
  }
  [[nodiscard]] virtual uint64_t gate_changes() const { return 0; }
  virtual void Close() {}
};

// Each takes its URL without the scheme, and throws Error. The budget must outlive it.
std::unique_ptr<Destination> FolderDestination(const std::string& root,
                                               const PublisherOptions& options, DiskBudget& budget);
std::unique_ptr<Destination> DumpFileDestination(const std::string& path,
                                                 const PublisherOptions& options,
                                                 DiskBudget& budget);
std::unique_ptr<Destination> GrpcDestination(const std::string& address,
                                             const PublisherOptions& options);
std::unique_ptr<Destination> CallbackDestination(const std::string& key);

bool IsGrpcUrl(const std::string& url);
// Empty unless the URL names a file or a folder.
std::string DumpPathOf(const std::string& url);

// Null if there is no URL. Throws Error.
std::unique_ptr<DebugPublisher> PublisherFor(const PublisherOptions& options);

}  // namespace tfreplay
