#include "tfdbg/listener.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/support/method_handler.h>

#include <fmt/core.h>
#include <algorithm>
#include "tfdbg/grpc_common.h"

namespace tfreplay {
namespace {

using grpc::internal::RpcMethod;
using grpc::internal::RpcServiceMethod;

// Leaves `event` empty if the bytes do not parse. A large tensor's content is not copied into
// `event`, but returned.
ScatteredBytes Parse(grpc::ByteBuffer& bytes, tf::Event& event) {
  constexpr size_t kWorthSparing = size_t{256} << 10;
  if (auto slices = std::make_shared<std::vector<grpc::Slice>>();
      bytes.Length() >= kWorthSparing && bytes.Dump(slices.get()).ok()) {
    ScatteredBytes whole{{}, slices};
    for (const grpc::Slice& slice : *slices)
      whole.parts.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
    if (auto content = ParseAllButContent(whole, event)) return std::move(*content);
  }
  if (!grpc::SerializationTraits<tf::Event>::Deserialize(&bytes, &event).ok()) event.Clear();
  return {};
}

// It reads plain bytes, so that one event that does not parse need not end its stream.
class Service final : public grpc::Service {
 public:
  using Stream = grpc::ServerReaderWriter<tf::EventReply, grpc::ByteBuffer>;

  explicit Service(ListenerState& state) : state_(state) {
    AddMethod(new RpcServiceMethod(
        kSendEvents, RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<Service, grpc::ByteBuffer, tf::EventReply>(
            &Service::SendEvents, this)));
    // TensorFlow's wrappers send these before a run, and raise an error if they are refused.
    for (const char* name : {"/tensorflow.EventListener/SendTracebacks",
                             "/tensorflow.EventListener/SendSourceFiles"}) {
      const auto accept = [](Service*, grpc::ServerContext*, const grpc::ByteBuffer*,
                             tf::EventReply*) { return grpc::Status::OK; };
      AddMethod(new RpcServiceMethod(
          name, RpcMethod::NORMAL_RPC,
          new grpc::internal::RpcMethodHandler<Service, grpc::ByteBuffer, tf::EventReply>(accept,
                                                                                          this)));
    }
  }

 private:
  grpc::Status SendEvents(grpc::ServerContext* context, Stream* stream) {
    ListenedRun run(state_);
    tf::Event event;
    for (grpc::ByteBuffer bytes; stream->Read(&bytes);) {
      if (const auto reply = run.Take(event, Parse(bytes, event))) stream->Write(*reply);
    }
    // A closed stream still takes a reply, which every client reads past. A broken one does not.
    const bool is_closed = !context->IsCancelled() && stream->Write(run.LastReply());
    run.End(is_closed ? ListenedRun::Ending::kClosed : ListenedRun::Ending::kBrokenOff);
    return grpc::Status::OK;
  }

  ListenerState& state_;
};

}  // namespace

struct Listener::Parts {
  explicit Parts(ListenerState& state) : service(state) {}
  Service service;
  std::unique_ptr<grpc::Server> server;
};

Listener::Listener(const std::string& host, int port, ListenerState& state)
    : parts_(std::make_unique<Parts>(state)) {
  PrepareGrpc();
  const std::string address =
      host.find(':') != std::string::npos && !host.starts_with('[') ? "[" + host + "]" : host;
  int bound = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(fmt::format("{}:{}", address, port), grpc::InsecureServerCredentials(),
                           &bound);
  // With this on, a second listener would quietly get half of the clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Few, large reads.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 16 << 20);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // TensorFlow's chunks of short strings are several times its own limit.
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::clamp<uint64_t>(state.memory.limit, 16 * kLargestMessage, INT32_MAX)));
  builder.RegisterService(&parts_->service);
  parts_->server = builder.BuildAndStart();
  if (!parts_->server || bound == 0)
    throw Error(
        fmt::format("cannot listen on {}:{}; the port may be in use, or the address not this "
                    "machine's, so try another --port or --bind",
                    address, port));
  url_ = fmt::format("grpc://{}:{}", address, bound);
}

Listener::~Listener() {
  parts_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
}

}  // namespace tfreplay
