// What ops do besides computing their outputs. TensorFlow's definitions say only "stateful".
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

#include "graph/graph.h"
#include "graph/op_table.h"

namespace tfreplay {

// For a node that calls functions, this covers their bodies.
struct Roles {
  // Each is a node of that sort, or null.
  const tf::NodeDef* unseeded = nullptr;
  const tf::NodeDef* clock = nullptr;
  const tf::NodeDef* sloppy = nullptr;  // Its result depends on timing, or on what was in memory.

  const tf::NodeDef* counts_cores = nullptr;  // The order of its elements depends on their number.

  // A dataset's function that calls Python, draws unseeded numbers or uses variables.
  const tf::NodeDef* pipeline = nullptr;
  const tf::NodeDef* random = nullptr;           // Seeded or not.
  const tf::NodeDef* compiled_random = nullptr;  // XLA has a generator of its own.
  const tf::NodeDef* python = nullptr;
  const tf::NodeDef* variable_use = nullptr;

  bool takes_values = false;  // See OutsideValue.
  bool builds_pipeline = false;
  bool counts_random = false;    // Seeded, and further along its sequence after each run.
  bool changes_handles = false;  // Changes the state that its inputs stand for.
  bool makes_state = false;      // Its output stands for a variable, queue, table or the like.
  bool reads_files = false;
  bool streams_files = false;  // Lists folders, or opens files long after it has run.
  bool writes_files = false;
  bool may_block = false;

  void Include(const Roles& other);
};

// Remembers what it has found out about functions, so it must not outlive the graph.
class RoleFinder {
 public:
  RoleFinder(const Graph& graph, const OpTable& ops) : graph_(graph), ops_(ops) {}

  [[nodiscard]] const Graph& graph() const { return graph_; }
  // The op's definition, or the signature of the function that it names. Null if unknown.
  [[nodiscard]] const tf::OpDef* DefinitionOf(const tf::NodeDef& node) const;

  Roles Of(const tf::NodeDef& node);

  // Whether the node may change the resource that is its data input number `input`.
  bool Writes(const tf::NodeDef& node, int input);

  // Must follow the removal of a function from the graph.
  void Forget();

 private:
  using Lookup = std::function<const tf::NodeDef*(std::string_view)>;

  Roles Of(const tf::NodeDef& node, const Lookup& lookup, int depth);
  const Roles& OfFunction(const tf::FunctionDef& function, int depth);

  bool Writes(const tf::NodeDef& node, int input, int depth);
  const std::set<int>& WrittenArguments(const tf::FunctionDef& function, int depth);

  const Graph& graph_;
  const OpTable& ops_;
  std::unordered_map<const tf::FunctionDef*, Roles> functions_;
  std::unordered_map<const tf::FunctionDef*, std::set<int>> written_arguments_;
};

// Where the op has that input, counted from the last, as lists come first. 0 if it has none.
int PlaceFromEnd(const tf::OpDef& op, std::string_view input);
// Whether a node's or a function's attrs say jit_compile=True.
template <typename Attrs>
bool MustCompile(const Attrs& attrs) {
  const auto found = attrs.find("_XlaMustCompile");
  return found != attrs.end() && found->second.b();
}
// For an op whose seeds are attrs.
bool HasSeed(const tf::NodeDef& node);
// Identity, Switch, Enter and the like.
bool OnlyForwards(std::string_view op);
// Assigns a variable without regard to its old value, which is input 1.
bool ReplacesValue(std::string_view op);
// Its output is a string that names something in one process only.
bool YieldsHandleText(std::string_view op);

}  // namespace tfreplay
