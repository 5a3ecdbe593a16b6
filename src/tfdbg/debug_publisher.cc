#include "tfreplay/debug_publisher.h"

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>
#include "base/text.h"
#include "core/epoch.h"
#include "tfdbg/destination.h"

namespace tfreplay {
namespace {

constexpr std::string_view kSchemeEnd = "://";

// In small letters. Empty for a plain path.
std::string SchemeOf(const std::string& url) {
  const size_t end = url.find(kSchemeEnd);
  std::string scheme = end != std::string::npos && url.find('/') > end ? url.substr(0, end) : "";
  for (char& c : scheme) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return scheme;
}

std::unique_ptr<Destination> DestinationOf(const std::string& url, const PublisherOptions& options,
                                           DiskBudget& budget) {
  const std::string scheme = SchemeOf(url);
  const std::string rest = scheme.empty() ? url : url.substr(scheme.size() + kSchemeEnd.size());
  if (!rest.empty()) {
    if (scheme.empty()) return DumpFileDestination(rest, options, budget);
    if (scheme == "file") return FolderDestination(rest, options, budget);
    if (scheme == "grpc") return GrpcDestination(rest, options);
    if (scheme == "memcbk") return CallbackDestination(rest);
  }
  throw Error(fmt::format(
      "\"{}\" is not a valid debug URL; write file://FOLDER, grpc://HOST:PORT, memcbk://KEY or "
      "the path of a file",
      url));
}

uint64_t DiskLimit(const PublisherOptions& options) {
  const char* text = std::getenv("TFDBG_DISK_BYTES_LIMIT");
  if (options.max_bytes || text == nullptr || *text == '\0')
    return options.max_bytes.value_or(uint64_t{100} << 30);
  const auto limit = ParseNumber<uint64_t>(text);
  if (!limit)
    throw Error(
        fmt::format("TFDBG_DISK_BYTES_LIMIT={} is not valid; give a whole number of bytes", text));
  return *limit;
}

// Runs `action`, and adds any error to `gathered` as one line. Returns whether the URL can go on
// with its run.
template <typename Action>
bool Attempt(const std::string& url, Status& gathered, const Action& action) {
  const auto add = [&](Code code, const char* message) {
    gathered.message += (gathered.ok() ? "" : "\n") + url + ": " + message;
    if (gathered.ok()) gathered.code = code;
  };
  try {
    action();
    return true;
  } catch (const PublishError& error) {
    add(error.code, error.what());
    return error.scope == PublishError::Scope::kTensor;
  } catch (const std::exception& error) {
    add(Code::kUnavailable, error.what());
    return false;
  }
}

class Run final : public DebugRun {
 public:
  ~Run() override { Close(); }

  void Add(const std::string& url, std::unique_ptr<RunSink> sink) {
    sinks_.push_back({url, std::move(sink)});
  }

  Status PublishGraph(const std::string& device, const std::string& graph_def) override {
    return ForEachSink([&](RunSink& sink) { sink.PutGraph(device, graph_def); });
  }

  Status Publish(const DebugTensor& tensor, std::optional<Tensor>* replacement) override {
    std::optional<DebugTensor> stamped;
    if (tensor.time_us == 0)
      stamped.emplace(tensor).time_us = last_time_us_ = std::max(last_time_us_ + 1, EpochUs());
    std::optional<Tensor> first;
    Status status = ForEachSink([&](RunSink& sink) {
      if (auto given = sink.Put(stamped ? *stamped : tensor); !first) first = std::move(given);
    });
    if (replacement != nullptr) *replacement = std::move(first);
    return status;
  }

  Status Close() override {
    Status status = ForEachSink([](RunSink& sink) { sink.Close(); });
    // A sink that has failed is closed too, so that it keeps what it took before. Its error has
    // been reported already.
    for (const Sink& entry : std::exchange(sinks_, {})) {
      if (Status told; entry.has_failed) Attempt(entry.url, told, [&] { entry.sink->Close(); });
    }
    return status;
  }

 private:
  struct Sink {
    std::string url;
    std::unique_ptr<RunSink> sink;
    bool has_failed = false;
  };

  template <typename Action>
  Status ForEachSink(const Action& action) {
    Status status;
    for (Sink& entry : sinks_)
      entry.has_failed =
          entry.has_failed || !Attempt(entry.url, status, [&] { action(*entry.sink); });
    return status;
  }

  std::vector<Sink> sinks_;
  int64_t last_time_us_ = 0;
};

class Publisher final : public DebugPublisher {
 public:
  explicit Publisher(const PublisherOptions& options) : budget_(DiskLimit(options)) {
    if (!(options.connect_seconds >= 0) || !(options.stall_seconds > 0))
      throw Error("a timeout must be above 0 seconds");
    for (const std::string& url : options.urls) {
      if (std::ranges::count(destinations_, url, &Entry::first) == 0)
        destinations_.emplace_back(url, DestinationOf(url, options, budget_));
    }
  }
  ~Publisher() override { Close(); }

  Status BeginRun(const CoreMetadata& metadata, std::unique_ptr<DebugRun>* run,
                  std::optional<uint64_t> number) override {
    const uint64_t own_number = number.value_or(++runs_);
    auto made = std::make_unique<Run>();
    Status status;
    for (const Entry& entry : destinations_)
      Attempt(entry.first, status,
              [&] { made->Add(entry.first, entry.second->Begin(metadata, own_number)); });
    *run = std::move(made);
    return status;
  }

  [[nodiscard]] GateState GateOf(const WatchKey& key) const override {
    GateState most = GateState::kDisabled;
    for (const auto& [url, destination] : destinations_)
      most = std::max(most, destination->GateOf(key));
    return most;
  }

  [[nodiscard]] uint64_t gate_changes() const override {
    uint64_t changes = 0;
    for (const auto& [url, destination] : destinations_) changes += destination->gate_changes();
    return changes;
  }

  [[nodiscard]] uint64_t disk_bytes() const override { return budget_.used(); }
  void ResetDiskBudget() override { budget_.Reset(); }

  Status Close() override {
    Status status;
    for (const Entry& entry : std::exchange(destinations_, {}))
      Attempt(entry.first, status, [&] { entry.second->Close(); });
    return status;
  }

 private:
  using Entry = std::pair<std::string, std::unique_ptr<Destination>>;

  DiskBudget budget_;
  std::vector<Entry> destinations_;
  std::atomic<uint64_t> runs_{0};
};

}  // namespace

bool IsGrpcUrl(const std::string& url) { return SchemeOf(url) == "grpc"; }

std::string DumpPathOf(const std::string& url) {
  const std::string scheme = SchemeOf(url);
  if (scheme.empty()) return url;
  return scheme == "file" ? url.substr(scheme.size() + kSchemeEnd.size()) : "";
}

std::unique_ptr<DebugPublisher> PublisherFor(const PublisherOptions& options) {
  std::unique_ptr<DebugPublisher> publisher;
  if (options.urls.empty()) return publisher;
  if (const Status status = DebugPublisher::New(options, &publisher); !status.ok())
    throw Error(status.message);
  return publisher;
}

Status DebugPublisher::New(const PublisherOptions& options,
                           std::unique_ptr<DebugPublisher>* publisher) {
  publisher->reset();
  try {
    *publisher = std::make_unique<Publisher>(options);
    return {};
  } catch (const std::exception& error) {
    return {Code::kInvalidArgument, error.what()};
  }
}

}  // namespace tfreplay
