// What a call's outputs depend on besides its feeds, and which state it changes. The answers err
// towards more dependence.
#pragma once

#include <string>
#include <vector>

#include "graph/signature.h"

namespace tfreplay {

class RoleFinder;

struct Influence {
  enum class Kind {
    // State, which lasts from call to call.
    kFloatVariable,
    kOtherState,
    kFiles,
    // The same within one call only, such as a TensorArray.
    kTemporary,
    // What no replay can repeat.
    kUnseeded,
    kClock,
    kSloppy,
    kUnordered,  // Two ops of the call use the same state in no fixed order.
  };

  Kind kind;
  std::string name;  // For state, what the session knows it by. Otherwise the node.
  std::string op;

  [[nodiscard]] bool is_state() const { return kind <= Kind::kFiles; }
};

enum class OutputRole {
  kValue,
  kHandle,   // To be mapped, never compared.
  kSummary,  // A string that holds numbers.
};

struct Effects {
  // Influences are named by their place in this list.
  std::vector<Influence> influences;

  struct Output {
    std::vector<int> influences;
    OutputRole role = OutputRole::kValue;
  };
  std::vector<Output> outputs;

  struct Write {
    int state;
    std::vector<int> influences;
    bool replaces = false;       // The old value plays no part.
    bool keeps_reading = false;  // Later changes to its influences reach it too.
  };
  std::vector<Write> writes;

  bool yields_handles = false;
  // False if the answer may change as the graph grows.
  bool is_settled = true;
  bool may_block = false;
  bool streams_files = false;
  bool uses_files = false;
};

Effects FindEffects(RoleFinder& roles, const Signature& signature);

}  // namespace tfreplay
