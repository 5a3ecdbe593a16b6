// What a call's outputs depend on besides its feeds, and which state it changes. The answers err
// towards more dependence.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graph/signature.h"
#include "tfreplay/tensor.h"

namespace tfreplay {

namespace tf {
class NodeDef;
}
class RoleFinder;
struct Roles;

struct Influence {
  enum class Kind {
    // State, which lasts from call to call.
    kFloatVariable,
    kOtherVariable,
    kMutableTable,
    kIterator,
    kQueue,
    kRandomCounter,
    kVariant,  // In eager code: a dataset, an optional or a list, which one call hands to the next.
    kOtherState,
    kFiles,
    // The same within one call only, such as a TensorArray.
    kTemporary,
    // What a graph alone does not repeat.
    kUnseeded,
    kClock,
    kSloppy,
    kCores,
    kPipeline,
    kCompiledRandom,
    kUnordered,  // Two ops of the call use the same state in no fixed order.
  };

  Kind kind;
  std::string name;  // For state, what the session knows it by. Otherwise the node.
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
  kHandle,    // To be mapped, never compared.
  kSummary,   // A string that holds numbers.
  kVariable,  // A variable's whole value.
};

struct Effects {
  // Influences are named by their place in this list.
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
    bool keeps_reading = false;  // Later changes to its influences reach it too.

    [[nodiscard]] bool builds_on_itself() const {
      return !replaces || std::ranges::binary_search(influences, state);
    }
  };
  std::vector<Write> writes;
  std::vector<int> shared_influences;  // Every write has these too.

  bool yields_handles = false;
  // False if the answer may change as the graph grows.
  bool is_settled = true;
  bool may_block = false;
  bool streams_files = false;
  bool uses_files = false;
  bool takes_values = false;
  bool builds_pipeline = false;

  // Takes in a node's flags, and returns those of its influences that are no state.
  std::vector<Influence> Include(const Roles& roles);
};

// What the handle that a node makes stands for.
Influence::Kind KindOfState(const tf::NodeDef& node);
// What a session knows that state by.
std::string SharedName(const tf::NodeDef& node);
// Invalid unless the node makes a variable.
DType DTypeOfVariable(const tf::NodeDef& node);

OutputRole RoleOfOutput(std::string_view op);

Effects FindEffects(RoleFinder& roles, const Signature& signature);

}  // namespace tfreplay
