// Rewrites the calls of one Session or eager context for runtime/float64_launcher.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/runtime_values.h"
#include "graph/float64_graph.h"

namespace tfreplay {

// What it takes to make a call's reply look as if the call had not been rewritten.
struct WidenedCall {
  std::vector<DType> output_types;
  Float64Use use;
  std::string functions;  // If not empty, a GraphDef for an AddFunction that must come first.
  std::vector<DType> racing_types;  // Of RuntimeCall::racing_fetches.

  void Narrow(RuntimeReply& reply) const;
};

// The tables must outlive it. Not thread-safe.
class Float64Session {
 public:
  Float64Session(const OpTable& ops, const KernelTable& kernels) : graph_(ops, kernels) {}

  // A graph that does not parse stays as it is, for TensorFlow to refuse.
  WidenedCall Widen(RuntimeCall& call);

 private:
  // An Execute or EagerOps call, rewritten.
  struct EagerCall {
    std::string graph;
    std::vector<std::string> fetch_names;
    std::vector<DType> feed_types;
    WidenedCall widened;
  };

  WidenedCall WidenRequest(RuntimeCall& call);
  void AddGraph(std::string& graph);
  void RemoveFunctions(std::vector<std::string>& names);
  WidenedCall WidenNames(Request& request);
  WidenedCall WidenCallable(Request& request);
  WidenedCall Describe(const Signature& signature);
  WidenedCall WidenEager(Request& request);
  EagerCall RewriteEager(const Request& request);

  Float64Graph graph_;
  std::map<Signature, WidenedCall> signatures_;
  std::map<CallId, WidenedCall> callables_;
  // By graph and fetches. The steps of a loop send the same ones.
  std::map<std::pair<std::string, std::vector<std::string>>, EagerCall> eager_calls_;
};

}  // namespace tfreplay
