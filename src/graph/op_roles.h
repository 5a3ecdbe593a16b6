// Tells what a node does besides computing its outputs: whether it draws random numbers, changes
// state, uses files or blocks. TensorFlow's OpDefs say only "stateful".
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/state_ops.h"
#include "graph/arithmetic.h"
#include "graph/graph.h"
#include "graph/op_table.h"
#include "graph/saved_sources.h"
#include "graph/saved_tensors.h"

namespace tfreplay {

// For a node that calls functions, this covers their bodies.
struct Roles {
  // Each pointer is the first such node that was found, or null. It is kept so that a message can
  // name it.
  const tf::NodeDef* unseeded = nullptr;
  const tf::NodeDef* clock = nullptr;
  const tf::NodeDef* sloppy = nullptr;  // Its result depends on timing, or on uninitialised memory.

  // The order of its elements depends on the number of cores.
  const tf::NodeDef* counts_cores = nullptr;

  // A dataset's function that calls Python, draws unseeded numbers or uses variables.
  const tf::NodeDef* pipeline = nullptr;
  const tf::NodeDef* random = nullptr;           // Seeded or not.
  const tf::NodeDef* compiled_random = nullptr;  // XLA has a generator of its own.
  const tf::NodeDef* python = nullptr;
  const tf::NodeDef* variable_use = nullptr;
  const tf::NodeDef* fixed_table = nullptr;  // It makes one.
  const tf::NodeDef* network = nullptr;      // See NeedsNetwork.
  const tf::NodeDef* collective = nullptr;
  const tf::NodeDef* untapped_collective = nullptr;  // Compiled, or only meeting its peers.
  const tf::NodeDef* service = nullptr;              // See ReadsDataService.
  const tf::NodeDef* remote_call = nullptr;  // Its device is named by a string, as recorded.

  Arithmetic arithmetic;
  SavedTensors saved;
  bool saves_argument = false;  // A tensor of a checkpoint is an argument of the function.
  bool takes_values = false;    // See OutsideValue.
  bool builds_pipeline = false;
  bool counts_random = false;    // Seeded, and further along its sequence after each run.
  bool changes_handles = false;  // Changes the state that its inputs stand for.
  bool assigns = false;          // It replaces a variable's value.
  bool makes_state = false;      // Its output stands for a variable, queue, table or the like.
  // It changes a resource in a way that we do not know, as a custom op or a boosted tree's does.
  bool updates_hidden_state = false;
  bool reads_files = false;
  bool streams_files = false;  // Lists folders, or opens files long after it has run.
  bool writes_files = false;
  bool may_block = false;

  void Include(const Roles& other);
  void Compile();  // For the body of a jit_compile function.
};

// Caches its answers for each function. The graph and the table must outlive it. Not thread-safe.
class RoleFinder {
 public:
  RoleFinder(const Graph& graph, const OpTable& ops) : graph_(graph), ops_(ops) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  // The op's definition, or the signature of the function that it names. Null if unknown.
  [[nodiscard]] const tf::OpDef* DefinitionOf(const tf::NodeDef& node) const;

  Roles Of(const tf::NodeDef& node);

  // Whether the node may change the resource that is its data input number `input`.
  bool Writes(const tf::NodeDef& node, int input);
  // Whether the node calls a function that writes only what it reads from a checkpoint, as a
  // SavedModel's restore function does.
  bool OnlyRestores(const tf::NodeDef& node);

  // Clears the cache. Call it whenever a function is removed from the graph.
  void Forget();

 private:
  Roles Of(const tf::NodeDef& node, const NodeLookup& lookup, int depth);
  const Roles& OfFunction(const tf::FunctionDef& function, int depth);

  bool Writes(const tf::NodeDef& node, int input, int depth);
  const std::set<int>& WrittenArguments(const tf::FunctionDef& function, int depth);

  const Graph& graph_;
  const OpTable& ops_;
  std::unordered_map<const tf::FunctionDef*, Roles> functions_;
  std::set<const tf::FunctionDef*> open_;  // Those whose roles are being found.
  bool has_recursed_ = false;
  std::vector<const tf::FunctionDef*> provisional_;
  std::unordered_map<const tf::FunctionDef*, std::set<int>> written_arguments_;
};

// The position of the named input, counted from 1 at the end, or 0 if the op has no such input. It
// counts from the end because list inputs, whose lengths vary, come first.
int PlaceFromEnd(const tf::OpDef& op, std::string_view input);
// Whether a node's or a function's attrs say jit_compile=True.
template <typename Attrs>
bool MustCompile(const Attrs& attrs) {
  const auto found = attrs.find("_XlaMustCompile");
  return found != attrs.end() && found->second.b();
}
// Whether the attr `seed` or `seed2` is other than zero.
bool HasSeed(const tf::NodeDef& node);
// Whether the op's output is a string that has a meaning in one process only.
bool YieldsHandleText(std::string_view op);

}  // namespace tfreplay
