#include "runtime/compiled_functions.h"

#include "graph/op_roles.h"
#include "proto/graph.pb.h"

namespace tfreplay {

bool CompilesFunctions(const std::string& graph) {
  tf::GraphDef parsed;
  if (graph.find("_XlaMustCompile") == std::string::npos || !parsed.ParseFromString(graph))
    return false;
  bool compiles = false;
  ForEachNode(parsed, [&](const tf::NodeDef& node) { compiles |= MustCompile(node.attr()); });
  for (const tf::FunctionDef& function : parsed.library().function())
    compiles |= MustCompile(function.attr());
  return compiles;
}

}  // namespace tfreplay
