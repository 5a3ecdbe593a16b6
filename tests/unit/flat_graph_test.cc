#include "graph/flat_graph.h"

#include "graphs.h"

namespace tfreplay {
namespace {

// The size, when spelled out, of a call to a function that calls itself `calls` times.
size_t NodesOfRecursion(int calls) {
  std::string body;
  for (int i = 0; i < calls; ++i)
    body += "node_def { name: 'call" + std::to_string(i) + "' op: 'f' }";
  Graph graph;
  tf::GraphDef definition;
  definition.ParseFromString(
      GraphOf(Node("y", "f", "") + "library { function { signature { name: 'f' }" + body + "} }"));
  graph.Add(std::move(definition));
  return Flatten(graph, OpTable(), Signature{{}, {"y:0"}}, CompiledCalls::kWhole).nodes.size();
}

TEST(FlatGraphTest, ARecursionThatDoublesIsCutOffEarly) {
  EXPECT_GT(NodesOfRecursion(1), 60);
  EXPECT_LT(NodesOfRecursion(2), 20'000);
}

}  // namespace
}  // namespace tfreplay
