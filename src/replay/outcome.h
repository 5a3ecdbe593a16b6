// An Outcome is everything that one call did on one setup: its status, its outputs, the variables
// that it wrote, and the values that it handed to Python or to a queue.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replay/variables.h"

namespace tfreplay {

struct NamedValue {
  enum class Kind { kOutput, kVariable, kHandedOut };

  Kind kind = Kind::kOutput;
  std::string name;  // As findings and tolerances know it.
  Tensor value;
  std::string owner;   // A variable's state, or the node that handed the value out.
  int index = 0;       // Of the output, or of that node's input.
  int occurrence = 0;  // Of that node's runs.

  [[nodiscard]] bool IsSameAs(const NamedValue& other) const {
    return std::tie(kind, owner, index, occurrence) ==
           std::tie(other.kind, other.owner, other.index, other.occurrence);
  }
};

// The name of a value that an op was handed, as findings and tolerances know it.
std::string NameOfInput(const OutsideValue& value, size_t input);

struct Outcome {
  std::optional<Finding> unanswered;  // Why it did not run, or did not come back.
  std::optional<Finding> doubt;       // Why its answer cannot be taken as it is.
  std::optional<SupplyUse::Op> guessed;
  Response response;
  std::vector<Variable> written;
  std::vector<NamedValue> values;  // What is worth comparing: no handles.
  Float64Use float64;

  // Returns the matching value, or null. `hint` is the index to try first.
  [[nodiscard]] const NamedValue* Find(const NamedValue& like, size_t hint = 0) const;
  // "succeeded", "failed with ...", "crashed".
  [[nodiscard]] std::string Ending() const;
};

// Reads the variables that the call wrote, which runs further calls on its runtime.
Outcome OutcomeOf(const RunningCall& call, const RuntimeReply& reply, Variables& variables);
Outcome Unanswered(const Finding* why);

bool EndDifferently(const Outcome& a, const Outcome& b);

// Replaces the call's recorded result with the base's outcome, so that it is compared with that.
void HoldAgainst(const Outcome& base, RunningCall& call);

}  // namespace tfreplay
