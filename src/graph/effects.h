// Finds a call's effects: what its outputs depend on besides its feeds, and which state it changes.
// A replay uses them to tell which outputs it cannot verify. The analysis is conservative: it may
// report a dependence that does not exist.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graph/arithmetic.h"
#include "graph/saved_tensors.h"
#include "graph/signature.h"
#include "graph/tf_messages.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

class RoleFinder;
struct Roles;

// Something besides its feeds that can affect a call: a piece of state, or a source of
// nondeterminism. is_state() and is_variable() rely on the order of the kinds.
struct Influence {
  enum class Kind {
    // State, which lasts from call to call.
    kFloatVariable,
    kOtherVariable,
    kMutableTable,
    kIterator,
    kQueue,
    kRandomCounter,
    kVariant,  // In eager code: a dataset, an optional, a list or a kept tensor.
    kOtherState,
    kFiles,
    // State that lasts for one call only, such as a TensorArray.
    kTemporary,
    // Reasons why the same graph and state may give another result. Roles describes most of them.
    kUnseeded,
    kClock,
    kSloppy,
    kCores,
    kPipeline,
    kCompiledRandom,
    // Ops that reach beyond their device or process. Roles describes these too.
    kNetwork,
    kCollective,
    kUntappedCollective,
    kService,
    kRemoteCall,
    kUnordered,  // Two ops of the call use the same state in no fixed order.
  };

  Kind kind;
  std::string name;  // For state, its SharedName. Otherwise the node's name.
  std::string op;

  Kind raced = Kind::kOtherState;  // For kUnordered, what sort of state it is.

  // For a variable: its node, or in eager code the name that the program gave it.
  std::string label;
  DType dtype = DType::kInvalid;

  [[nodiscard]] bool is_state() const { return kind <= Kind::kFiles; }
  [[nodiscard]] bool is_variable() const { return kind <= Kind::kOtherVariable; }
};

enum class OutputRole {
  kValue,
  kHandle,     // It differs between processes, so a replay maps it and never compares it.
  kSummary,    // A string that holds numbers.
  kVariable,   // A variable's whole value.
  kWorkspace,  // It is mapped like a handle. See graph/workspaces.h.
};

struct Effects {
  // The other fields refer to influences by their index in this list.
  std::vector<Influence> influences;

  struct Output {
    std::vector<int> influences;
    OutputRole role = OutputRole::kValue;
  };
  std::vector<Output> outputs;  // One that is not listed depends on everything.

  struct Write {
    int state;
    std::vector<int> influences;
    bool replaces = false;       // The old value plays no part.
    bool keeps_reading = false;  // Later changes to its influences affect it, as for an iterator.
    // It replaces the value with one that eager ops computed, and that the recording does not hold.
    bool is_computed = false;
    // An output is the variable's whole value, after all of the call's writes to it.
    bool is_fetched = false;
    // A function stores nothing in it but what a checkpoint holds.
    bool only_restores = false;
    // In eager code, the feed that was last assigned to it, or -1. Updates may have followed.
    int given_feed = -1;

    [[nodiscard]] bool builds_on_itself() const {
      return !replaces || std::ranges::binary_search(influences, state);
    }
  };
  std::vector<Write> writes;
  std::vector<int> shared_influences;  // Every write has these too.

  std::vector<int> workspace_feeds;  // Those that a gradient's kernel takes as its workspace.
  bool yields_handles = false;       // Or workspaces.
  // The outputs are one table's keys and values, which are to be compared in the keys' order.
  bool exports_table = false;
  // False if the answer may change as the graph grows.
  bool is_settled = true;
  bool may_block = false;
  bool streams_files = false;
  bool uses_files = false;
  bool takes_values = false;
  bool builds_pipeline = false;
  bool assigns = false;               // See Roles.
  bool updates_hidden_state = false;  // See Roles.
  SavedTensors saved;
  Arithmetic arithmetic;
  std::vector<int> outputs_clear_of_half;  // In order. See graph/half_reach.h.

  // Adds a node's flags to these, and returns the node's influences that are not state.
  std::vector<Influence> Include(const Roles& roles);
};

// The kind of state behind the handle that this node makes.
Influence::Kind KindOfState(const tf::NodeDef& node);
// The name under which a session keeps that state: the shared_name attr, or else the node's name.
std::string SharedName(const tf::NodeDef& node);
// Invalid unless the node makes a variable.
DType DTypeOfVariable(const tf::NodeDef& node);

OutputRole RoleOfOutput(std::string_view op);

// The signature that runs a node that exports a table, and whose effects have `exports_table`.
Signature TableExport(const std::string& node);

// Walks all of the subgraph that the signature runs, which is slow. A result whose is_settled is
// true may be cached.
Effects FindEffects(RoleFinder& roles, const Signature& signature);

}  // namespace tfreplay
