#include "runtime/float64_session.h"

#include <algorithm>
#include <utility>

#include "graph/tensor_name.h"
#include "proto/config.pb.h"
#include "proto/graph.pb.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

Tensor WithType(const Tensor& tensor, DType dtype) {
  return tensor.has_value() ? Cast(tensor, dtype) : Tensor::Opaque(dtype, tensor.shape());
}

void WidenFeeds(Request& request) {
  for (Tensor& feed : request.feeds) feed = WithType(feed, Widened(feed.dtype()));
}

// A burst may keep the outputs of each run, so there may be more tensors than types.
void NarrowAll(std::vector<Tensor>& tensors, const std::vector<DType>& types) {
  for (size_t i = 0; i < tensors.size() && !types.empty(); ++i) {
    const DType original = types[i % types.size()];
    if (Widened(tensors[i].dtype()) == Widened(original))
      tensors[i] = WithType(tensors[i], original);
  }
}

std::vector<DType> FetchedTypes(const tf::GraphDef& ops, const std::vector<std::string>& fetches,
                                const Float64Rules& rules) {
  std::map<std::string_view, const tf::NodeDef*> nodes;
  for (const tf::NodeDef& node : ops.node()) nodes[node.name()] = &node;
  std::vector<DType> types;
  for (const std::string& fetch : fetches) {
    const TensorName name = TensorName::Parse(fetch);
    types.push_back(rules.OutputType(nodes[name.node], name.slot));
  }
  return types;
}

}  // namespace

void WidenedCall::Narrow(RuntimeReply& reply) const {
  reply.float64 = use;
  NarrowAll(reply.response.outputs, output_types);
  NarrowAll(reply.before_call, racing_types);
  NarrowAll(reply.after_call, racing_types);
  std::string& message = reply.response.status.message;
  for (size_t at = 0; (at = message.find(kFloat64Suffix, at)) != std::string::npos;)
    message.erase(at, kFloat64Suffix.size());
}

WidenedCall Float64Session::Widen(RuntimeCall& call) {
  WidenedCall widened = WidenRequest(call);
  for (std::string& name : call.racing_fetches) {
    widened.racing_types.push_back(graph_.OriginalTypeOf(name));
    name = graph_.NameOf(name);
  }
  return widened;
}

WidenedCall Float64Session::WidenRequest(RuntimeCall& call) {
  Request& request = call.request;
  switch (request.kind) {
    case CallKind::kCreate:
    case CallKind::kExtend:
    case CallKind::kAddFunction:
      AddGraph(request.graph);
      return {};
    case CallKind::kRemoveFunction:
      RemoveFunctions(request.targets);
      return {};
    case CallKind::kRun:
    case CallKind::kPRunSetup:
    case CallKind::kPRun:
      WidenFeeds(request);
      return WidenNames(request);
    case CallKind::kMakeCallable:
      callables_[call.id] = WidenCallable(request);
      return {};
    case CallKind::kRunCallable:
      WidenFeeds(request);
      return callables_[request.handle];
    case CallKind::kReleaseCallable:
      callables_.erase(request.handle);
      return {};
    case CallKind::kExecute:
    case CallKind::kEagerOps:
      return WidenEager(request);
    default:
      return {};
  }
}

void Float64Session::AddGraph(std::string& graph) {
  tf::GraphDef part;
  if (!part.ParseFromString(graph)) return;
  graph_.Add(part);
  graph = part.SerializeAsString();
  signatures_.clear();
  eager_calls_.clear();
}

void Float64Session::RemoveFunctions(std::vector<std::string>& names) {
  for (size_t i = 0, count = names.size(); i < count; ++i) {
    graph_.RemoveFunction(names[i]);
    names.push_back(names[i] + std::string(kFloat64Suffix));
  }
}

WidenedCall Float64Session::Describe(const Signature& signature) {
  const auto [entry, is_new] = signatures_.try_emplace(signature);
  if (!is_new) return entry->second;
  entry->second.use = graph_.UseBy(signature);
  for (const std::string& fetch : signature.fetches)
    entry->second.output_types.push_back(graph_.OriginalTypeOf(fetch));
  return entry->second;
}

WidenedCall Float64Session::WidenNames(Request& request) {
  WidenedCall widened = Describe({request.feed_names, request.fetch_names, request.targets, {}});
  for (auto* names : {&request.feed_names, &request.fetch_names}) {
    for (std::string& name : *names) name = graph_.NameOf(name);
  }
  return widened;
}

// The request has the callable's names twice: spelt out, and in its options.
WidenedCall Float64Session::WidenCallable(Request& request) {
  tf::CallableOptions options;
  if (!options.ParseFromString(request.callable_options)) return {};
  for (auto* names : {options.mutable_feed(), options.mutable_fetch()}) {
    for (std::string& name : *names) name = graph_.NameOf(name);
  }
  for (auto& connection : *options.mutable_tensor_connection()) {
    connection.set_from_tensor(graph_.NameOf(connection.from_tensor()));
    connection.set_to_tensor(graph_.NameOf(connection.to_tensor()));
  }
  request.callable_options = options.SerializeAsString();
  return WidenNames(request);
}

WidenedCall Float64Session::WidenEager(Request& request) {
  constexpr size_t kMostKept = 64;
  if (eager_calls_.size() > kMostKept) eager_calls_.clear();
  const auto [entry, is_new] = eager_calls_.try_emplace({request.graph, request.fetch_names});
  if (is_new) entry->second = RewriteEager(request);
  EagerCall& call = entry->second;
  request.graph = call.graph;
  request.fetch_names = call.fetch_names;
  if (request.kind == CallKind::kEagerOps) WidenFeeds(request);
  for (size_t i = 0; i < std::min(request.feeds.size(), call.feed_types.size()); ++i) {
    Tensor& feed = request.feeds[i];
    if (Widened(feed.dtype()) == Widened(call.feed_types[i]))
      feed = WithType(feed, call.feed_types[i]);
  }
  // Only the first call adds the functions.
  std::string functions = std::exchange(call.widened.functions, {});
  return {call.widened.output_types, call.widened.use, std::move(functions)};
}

Float64Session::EagerCall Float64Session::RewriteEager(const Request& request) {
  EagerCall call{request.graph, request.fetch_names};
  tf::GraphDef ops;
  if (!ops.ParseFromString(request.graph) || ops.node().empty()) return call;
  call.widened.functions = graph_.AddFunctionsFor(ops);
  call.widened.use = graph_.UseBy(ops);
  if (request.kind == CallKind::kExecute) {
    // One op has no room for Casts, so its feeds come in the types that it takes.
    NodeWidening widening = graph_.rules().Apply(*ops.mutable_node(0), Precision::kFloat64);
    call.feed_types = std::move(widening.after.inputs);
    call.widened.output_types = std::move(widening.before.outputs);
  } else {
    call.widened.output_types = FetchedTypes(ops, request.fetch_names, graph_.rules());
    NewNames names;
    WidenNodes(ops, graph_.rules(), names);
    for (std::string& name : call.fetch_names) name = names.Of(name);
  }
  call.graph = ops.SerializeAsString();
  return call;
}

}  // namespace tfreplay
