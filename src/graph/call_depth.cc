#include "graph/call_depth.h"

#include <unordered_map>

#include "core/limits.h"
#include "graph/graph.h"
#include "proto/graph.pb.h"
#include "tfreplay/status.h"

namespace tfreplay {
namespace {

struct Function {
  const tf::FunctionDef* definition = nullptr;
  int height = 0;  // Of its longest chain of calls; 0 until it is entered.
};

using Functions = std::unordered_map<std::string_view, Function>;

int HeightOf(Function& function, int depth, Functions& functions) {
  if (function.height > 0) return function.height;
  CheckDepthOfCalls(depth);
  int height = function.height = 1;
  for (const tf::NodeDef& node : function.definition->node_def()) {
    for (const std::string_view name : CalleeNames(node)) {
      if (const auto callee = functions.find(name); callee != functions.end())
        height = std::max(height, 1 + HeightOf(callee->second, depth + 1, functions));
    }
  }
  return function.height = height;
}

}  // namespace

void CheckDepthOfCalls(int depth) {
  if (depth > kDeepestFunctionCalls) {
    throw Error("the graph's functions call each other over " +
                std::to_string(kDeepestFunctionCalls) + " deep; inline some of them");
  }
}

void CheckDepthOfCalls(const tf::FunctionDefLibrary& library) {
  Functions functions;
  for (const tf::FunctionDef& function : library.function())
    functions[function.signature().name()] = {&function};
  for (auto& [name, function] : functions) CheckDepthOfCalls(HeightOf(function, 1, functions));
}

}  // namespace tfreplay
