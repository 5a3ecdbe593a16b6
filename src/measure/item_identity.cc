#include "measure/item_identity.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "base/text.h"
#include "proto/graph.pb.h"

namespace tfreplay {
namespace {

// Protobuf writes a node's attrs in any order.
std::string Canonical(const std::string& graph_def) {
  tf::GraphDef graph;
  if (!graph.ParseFromString(graph_def)) return graph_def;
  std::string bytes;
  google::protobuf::io::StringOutputStream stream(&bytes);
  google::protobuf::io::CodedOutputStream output(&stream);
  output.SetSerializationDeterministic(true);
  graph.SerializeToCodedStream(&output);
  output.Trim();
  return bytes;
}

}  // namespace

std::vector<ContentHash> IdentityOf(const ClusterItem& item) {
  std::vector<ContentHash> parts;
  const auto add = [&](const auto&... texts) { (parts.push_back(ContentHash::Of(texts)), ...); };
  add(Canonical(item.graph));
  for (const ClusterStep& step : item.init) {
    add(Join(step.fetches, " "), Join(step.targets, " "));
    for (const auto& [name, tensor] : step.feeds) add(name, TypeText(tensor), tensor.bytes());
  }
  for (const QueueRunner& runner : item.queue_runners) {
    add(Join(runner.enqueue_ops, " "), runner.close_op, runner.cancel_op);
    for (const Code code : runner.closed_codes) add(CodeName(code));
  }
  return parts;
}

}  // namespace tfreplay
