// Rewrites the graph of one Session or eager context to compute in float64, part by part.
//
// Every tensor that was a narrower float becomes float64. A node that keeps its types
// (graph/float64_rules.h) also keeps its name, by which recorded values find it, and gets Casts
// around it. Each function gets a float64 copy. The original stays for the datasets that call it.
#pragma once

#include <string>
#include <vector>

#include "core/runtime_values.h"
#include "graph/float64_body.h"

namespace tfreplay {

// The tables must outlive it. Not thread-safe.
class Float64Graph {
 public:
  Float64Graph(const OpTable& ops, const KernelTable& kernels)
      : ops_(ops), rules_(ops, kernels, original_) {}
  Float64Graph(const Float64Graph&) = delete;
  Float64Graph& operator=(const Float64Graph&) = delete;

  // Rewrites the nodes and functions that Create, Extend or AddFunction brings.
  void Add(tf::GraphDef& part);
  // Puts calls in the place of those eager ops that only a function can run in float64. Returns a
  // serialised GraphDef of the functions, which must be added first, or else nothing.
  std::string AddFunctionsFor(tf::GraphDef& ops);
  void RemoveFunction(const std::string& name) { original_.RemoveFunction(name); }

  // The tensor that took the place of this one.
  [[nodiscard]] std::string NameOf(const std::string& tensor) const {
    return new_names_.Of(tensor);
  }
  [[nodiscard]] DType OriginalTypeOf(const std::string& tensor) const;

  // What becomes of the nodes that a call needs, and of the functions that they call.
  [[nodiscard]] Float64Use UseBy(const Signature& signature) const;
  // The same for all the nodes of an eager call, before they are rewritten.
  [[nodiscard]] Float64Use UseBy(const tf::GraphDef& ops) const;

  [[nodiscard]] const Float64Rules& rules() const { return rules_; }

 private:
  [[nodiscard]] Float64Use UseBy(std::vector<const tf::NodeDef*> nodes) const;

  const OpTable& ops_;
  Graph original_;
  const Float64Rules rules_;
  NewNames new_names_;
};

}  // namespace tfreplay
