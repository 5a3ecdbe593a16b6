// Finds the op inside a jit_compile function at which two setups part. XLA shows no tensor but a
// function's results, so the evidence comes from one plain run, and the search compiles parts of
// the function: first ever shorter beginnings, to find the first value that differs, and then ever
// more of the ops behind that value, since XLA's rewrites often need several.
#pragma once

#include "explain/locator.h"

namespace tfreplay {

// The references must outlive it.
class CompiledSearch {
 public:
  // `scope` is what the paths of the function's nodes start with. The evidence's graph must spell
  // the function out, and its fragments must be compiled.
  CompiledSearch(Evidence& evidence, Laboratory& laboratory, const CompareOptions& options,
                 std::string scope, bool is_about_failure)
      : evidence_(evidence),
        laboratory_(laboratory),
        options_(options),
        scope_(std::move(scope)),
        is_about_failure_(is_about_failure) {}

  // `symptoms` may lie inside the function or after it. The location is confirmed.
  std::optional<Location> Locate(std::vector<ValueId> symptoms);
  // Later searches feed the plain run's value in its place. Returns false if they cannot.
  bool GiveBasesValue(ValueId id) { return evidence_.IsComparable(id) && given_.insert(id).second; }

  // Whether the latest search found no difference in the whole function.
  [[nodiscard]] bool has_agreed() const { return has_agreed_; }

 private:
  [[nodiscard]] bool IsInside(ValueId id) const;
  bool IsInput(ValueId id);
  Region Union(const std::vector<ValueId>& results);
  Region Beginning(const Region& whole, size_t steps);
  [[nodiscard]] std::optional<size_t> DifferingResult(const Both<Outcome>& alone) const;
  std::optional<ValueId> DifferingValueOf(const Region& region);
  std::optional<ValueId> FirstDifferingValue(const Region& whole);
  std::optional<Location> GrowBack(ValueId value);

  Evidence& evidence_;
  Laboratory& laboratory_;
  const CompareOptions& options_;
  std::string scope_;
  bool is_about_failure_;  // Otherwise a part that fails has only been cut badly.
  bool has_agreed_ = false;
  std::set<ValueId> given_;
};

}  // namespace tfreplay
