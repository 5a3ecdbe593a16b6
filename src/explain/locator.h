// The Locator walks back from a call's failing results to the first op whose inputs agree and whose
// output does not.
//
// A value is gross if it differs beyond tolerance. The search first takes the earliest gross
// values, and runs the op behind each one alone, on equal inputs; one such round is a hearing. An
// op that only passed on the error of its inputs is an inheritor. If no op makes a gross error by
// itself, the search looks further back for the rounding error that the inheritors amplified.
#pragma once

#include <set>

#include "explain/suspect.h"

namespace tfreplay {

struct Location {
  Region found;     // Bounded by values that both sides show.
  Suspect culprit;  // The smallest part of `found` that still differs.
  bool is_confirmed = false;
  std::optional<ValueId> amplifier;  // Where the culprit's small error becomes a large one.
};

// Where the search starts.
struct Symptoms {
  std::vector<ValueId> values;  // These count as different, however small their distance.
  std::vector<ValueId> guards;
  std::set<int> endings;  // Steps that failed or never ended on one side. They are in `values`.
  std::vector<std::string> names;  // Of the results that the values are, if they are results.
};

class Locator {
 public:
  // The references must outlive it.
  Locator(Evidence& evidence, Laboratory& laboratory, const CompareOptions& options,
          Symptoms symptoms)
      : evidence_(evidence),
        laboratory_(laboratory),
        options_(options),
        symptoms_(std::move(symptoms)) {}

  // Returns a confirmed location, or else the first plausible one, or nothing. Call it only once.
  std::optional<Location> Locate();

  // Returns the region from the amplifier back to values that are identical on both sides.
  Region BackToIdenticalValues(ValueId amplifier);

 private:
  struct Hearing {
    std::optional<Location> location;
    bool has_more = false;  // Another round would see other suspects.
  };
  using Test = std::function<bool(ValueId)>;

  [[nodiscard]] bool IsSymptom(ValueId id) const;

  bool IsGross(ValueId id);
  bool HasIdenticalInputs(const Region& region);
  // Returns the results whose error comes from their inputs: run alone on this setup's inputs,
  // their regions give what this setup gave. A region with differing inputs that cannot be run
  // counts too.
  std::set<ValueId> Inheritors(const std::vector<Region>& regions);
  // Distrusts the region's result and inputs where an optimiser rewrote them. Returns whether any
  // is newly distrusted.
  bool DistrustEnds(const Region& region);

  Region Deepened(const Region& region);
  std::vector<ValueId> SourcesOf(const Region& region);
  // Walks back from `starts` through the values that pass the test, and returns their regions.
  std::vector<Region> Cone(std::vector<ValueId> starts, const Test& test);

  // Moves to the end the regions whose difference never reaches the first symptom, as when a slice
  // or a mask drops it.
  void PreferThoseThatMatter(std::vector<Region>& first);
  Hearing HearFirstGrossOps();
  std::vector<std::pair<double, Region>> RankByAddedError();
  Hearing HearInexactOps();
  // Returns a test of whether a suspect, run alone, reproduces enough of the error at this value.
  StillShows Accounts(ValueId id, double error);
  // The value in the amplifier's region at which the error first grows large.
  ValueId NarrowAmplifier(ValueId amplifier);
  Location Confirmed(const Region& found, Suspect suspect, double error);

  Evidence& evidence_;
  Laboratory& laboratory_;
  const CompareOptions& options_;
  const Symptoms symptoms_;

  std::map<ValueId, bool> is_gross_;  // Holds until a value is distrusted.
  std::set<ValueId> heard_;
  std::vector<ValueId> amplifiers_;
  std::optional<Location> unconfirmed_;
};

}  // namespace tfreplay
