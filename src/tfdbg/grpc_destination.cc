// Serves grpc:// URLs. Each run is one stream, and all runs share one channel.
#include <grpcpp/create_channel.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/support/sync_stream.h>

#include <fmt/core.h>
#include <algorithm>
#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include "base/clock.h"
#include "base/text.h"
#include "tensor/tensor_proto.h"
#include "tfdbg/destination.h"
#include "tfdbg/events.h"
#include "tfdbg/grpc_common.h"

namespace tfreplay {
namespace {

// Puts a timeout on single reads and writes. gRPC's blocking streams have a deadline only for the
// whole call, and a run may be long.
class Watchdog {
 public:
  Watchdog(grpc::ClientContext& context, Seconds patience)
      : patience_(patience), thread_([this, &context] { Watch(context); }) {}
  ~Watchdog() { finished_.set_value(); }

  // Cancels the call if `action` takes too long.
  template <typename Action>
  auto Guard(const Action& action) {
    deadline_ = After(patience_);
    auto result = action();
    deadline_ = Clock::time_point::max();
    return result;
  }
  [[nodiscard]] bool has_fired() const { return has_fired_; }

 private:
  void Watch(grpc::ClientContext& context) {
    while (is_finished_.wait_for(std::min(patience_ / 4, Seconds(1))) ==
           std::future_status::timeout) {
      if (Clock::now() < deadline_.load()) continue;
      has_fired_ = true;
      context.TryCancel();
    }
  }

  const Seconds patience_;
  std::atomic<Clock::time_point> deadline_{Clock::time_point::max()};
  std::atomic<bool> has_fired_{false};
  std::promise<void> finished_;
  std::future<void> is_finished_ = finished_.get_future();
  std::jthread thread_;
};

struct GateTable {
  GateState least;  // No watch goes below this: a client that is not gated sends every tensor.
  std::map<WatchKey, GateState> states;

  [[nodiscard]] GateState Of(const WatchKey& key) const {
    const auto found = states.find(key);
    return found != states.end() ? std::max(found->second, least) : least;
  }

  // Returns whether any has changed.
  bool Apply(const tf::EventReply& reply) {
    bool has_changed = false;
    for (const auto& change : reply.debug_op_state_changes()) {
      const auto state = static_cast<GateState>(change.state());
      if (state >= GateState::kDisabled && state <= GateState::kReadWrite)
        has_changed |=
            std::exchange(states[{change.node_name(), change.output_slot(), change.debug_op()}],
                          state) != state;
    }
    return has_changed;
  }
};

class Server final : public Destination {
 public:
  Server(const std::string& address, const PublisherOptions& options) : options_(options) {
    const std::string host = address.substr(0, address.find('/'));
    path_ = address.substr(host.size());
    const size_t colon = host.rfind(':');
    if (colon == std::string::npos || colon == 0 ||
        ParseNumber<uint16_t>(host.substr(colon + 1)).value_or(0) == 0)
      throw Error("grpc://" + address +
                  " has no host and port; write one such as grpc://localhost:6064");
    PrepareGrpc();
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
    channel_ =
        grpc::CreateCustomChannel("dns:///" + host, grpc::InsecureChannelCredentials(), arguments);
  }

  std::unique_ptr<RunSink> Begin(const CoreMetadata& metadata, uint64_t number) override;

  [[nodiscard]] GateState GateOf(const WatchKey& key) const override {
    const std::lock_guard lock(mutex_);
    return gates_.Of(key);
  }
  [[nodiscard]] uint64_t gate_changes() const override { return gate_changes_; }
  [[nodiscard]] GateTable gates() const {
    const std::lock_guard lock(mutex_);
    return gates_;
  }

  // Gates last from run to run.
  void Apply(const tf::EventReply& reply) {
    const std::lock_guard lock(mutex_);
    if (gates_.Apply(reply)) ++gate_changes_;
  }

 private:
  const PublisherOptions options_;
  std::string path_;
  std::shared_ptr<grpc::Channel> channel_;
  std::atomic<bool> was_absent_{false};  // Later runs do not wait for it again.
  mutable std::mutex mutex_;
  GateTable gates_{options_.gated ? GateState::kDisabled : GateState::kReadOnly};
  std::atomic<uint64_t> gate_changes_{0};
};

class Stream final : public RunSink {
 public:
  Stream(Server& server, grpc::Channel& channel, Seconds patience)
      : server_(server), patience_(patience), watchdog_(context_, patience) {
    const grpc::internal::RpcMethod method(kSendEvents, grpc::internal::RpcMethod::BIDI_STREAMING);
    stream_.reset(watchdog_.Guard([&] {
      return grpc::internal::ClientReaderWriterFactory<tf::Event, tf::EventReply>::Create(
          &channel, method, &context_);
    }));
  }
  ~Stream() override {
    if (is_finished_) return;
    context_.TryCancel();
    stream_->Finish();
  }

  void Start(const std::string& core_metadata) {
    Send(CoreMetadataEvent(core_metadata));
    AwaitReply();
  }

  void PutGraph(const std::string& device, const std::string& graph_def) override {
    ForEachGraphChunk(device, graph_def, kLargestMessage,
                      [&](const tf::Event& event) { Send(event); });
    if (!graph_def.empty()) AwaitReply();
  }

  std::optional<Tensor> Put(const DebugTensor& tensor) override {
    const GateState gate = gates_.Of(tensor.key);
    if (gate == GateState::kDisabled) return std::nullopt;
    try {
      ForEachChunk(tensor, kLargestMessage, [&](const tf::Event& event) { Send(event); });
      if (gate != GateState::kReadWrite) return std::nullopt;
      // This read has no timeout, since a person may stay at a breakpoint for as long as they like.
      tf::EventReply reply;
      if (!Read(reply)) Fail();
      return reply.has_tensor() ? std::optional(TakeTensor(*reply.mutable_tensor())) : std::nullopt;
    } catch (const PublishError&) {
      throw;
    } catch (const Error& error) {
      throw PublishError(Code::kInvalidArgument,
                         Abridged(tensor.key.ToString(), 200) + ": " + error.what(),
                         PublishError::Scope::kTensor);
    }
  }

  void Close() override {
    if (is_finished_) return;
    if (const grpc::Status status = Finish(); !status.ok()) Throw(status);
  }

 private:
  void Send(const tf::Event& event) {
    if (!watchdog_.Guard([&] { return stream_->Write(event); })) Fail();
  }

  bool Read(tf::EventReply& reply) {
    const bool has_come = stream_->Read(&reply);
    if (has_come && gates_.Apply(reply)) server_.Apply(reply);
    return has_come;
  }

  void AwaitReply() {
    if (tf::EventReply reply; !watchdog_.Guard([&] { return Read(reply); })) Fail();
  }

  grpc::Status Finish() {
    is_finished_ = true;
    return watchdog_.Guard([&] {
      stream_->WritesDone();
      for (tf::EventReply reply; Read(reply);) {
      }
      return stream_->Finish();
    });
  }

  [[noreturn]] void Fail() { Throw(Finish()); }

  [[noreturn]] void Throw(const grpc::Status& status) {
    if (watchdog_.has_fired())
      throw PublishError(
          Code::kDeadlineExceeded,
          fmt::format(
              "the server did not respond for {:g} s; if it is only slow, raise --stall-timeout",
              patience_.count()));
    throw PublishError(Code::kUnavailable,
                       "the server broke off the run" +
                           (status.ok() ? "" : " (" + Abridged(status.error_message(), 200) + ")") +
                           "; see its log");
  }

  Server& server_;
  // Each stream has its own copy of the gates. If it used a breakpoint that only another stream was
  // told of, it would wait for a reply that never comes.
  GateTable gates_ = server_.gates();
  const Seconds patience_;
  grpc::ClientContext context_;
  Watchdog watchdog_;
  std::unique_ptr<grpc::ClientReaderWriter<tf::Event, tf::EventReply>> stream_;
  bool is_finished_ = false;
};

std::unique_ptr<RunSink> Server::Begin(const CoreMetadata& metadata, uint64_t /*number*/) {
  const auto wait = std::chrono::duration_cast<std::chrono::microseconds>(
      Seconds(was_absent_ ? 0.001 : std::min(options_.connect_seconds, kForever.count())));
  was_absent_ = !channel_->WaitForConnected(std::chrono::system_clock::now() + wait);
  if (was_absent_)
    throw PublishError(Code::kUnavailable,
                       fmt::format("no server answered within {:g} s; start one, such as `tfreplay "
                                   "listen`, or raise --connect-timeout",
                                   options_.connect_seconds));
  auto stream = std::make_unique<Stream>(*this, *channel_, Seconds(options_.stall_seconds));
  stream->Start(CoreMetadataJson(metadata, path_));
  return stream;
}

}  // namespace

std::unique_ptr<Destination> GrpcDestination(const std::string& address,
                                             const PublisherOptions& options) {
  return std::make_unique<Server>(address, options);
}

}  // namespace tfreplay
