#include "core/state_ops.h"

#include "core/op_names.h"

namespace tfreplay {

bool OnlyForwards(std::string_view op) {
  if (op.starts_with("Ref")) op.remove_prefix(3);
  return IsOneOf(op, {"Identity", "IdentityN", "Switch", "Merge", "Enter", "Exit", "NextIteration",
                      "PlaceholderWithDefault"});
}

bool ReplacesValue(std::string_view op) { return IsOneOf(op, {"Assign", "AssignVariableOp"}); }

std::string_view ReaderOpFor(std::string_view holder) {
  if (!MakesTable(holder)) return "ReadVariableOp";
  return holder.ends_with("V2") ? "LookupTableExportV2" : "LookupTableExport";
}

}  // namespace tfreplay
