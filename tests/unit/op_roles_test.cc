#include "graph/op_roles.h"

#include "graphs.h"

namespace tfreplay {
namespace {

// `even` calls `odd`, which calls `even`. Only then does `even` run `last`.
Graph TwoFunctionsThatCallEachOther(const std::string& last) {
  const auto function = [](const std::string& name, const std::string& body) {
    return "function { signature { name: '" + name +
           "' input_arg { name: 'v' type: DT_RESOURCE } }" + body + "}";
  };
  const auto step = [](const std::string& op) {
    return "node_def { name: '" + op + "_node' op: '" + op + "' input: 'v' }";
  };
  tf::GraphDef definition;
  definition.ParseFromString(GraphOf(Node("a", "even", "") + Node("b", "odd", "") + "library {" +
                                     function("even", step("odd") + step(last)) +
                                     function("odd", step("even")) + "}"));
  Graph graph;
  graph.Add(std::move(definition));
  return graph;
}

TEST(OpRolesTest, EachFunctionOfACycleDoesWhatTheOthersDo) {
  for (const bool assigns : {true, false}) {
    const Graph graph =
        TwoFunctionsThatCallEachOther(assigns ? "AssignVariableOp" : "ReadVariableOp");
    const OpTable ops;
    RoleFinder roles(graph, ops);
    for (const auto& node : graph.nodes()) {
      EXPECT_EQ(roles.Of(*node).assigns, assigns) << node->op();
      EXPECT_TRUE(roles.Writes(*node, 0) || !assigns) << node->op();
    }
  }
}

}  // namespace
}  // namespace tfreplay
