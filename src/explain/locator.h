// Walks back from a call's failing results to the first op whose inputs agree and whose output
// does not.
#pragma once

#include <set>

#include "explain/suspect.h"

namespace tfreplay {

struct Location {
  Region found;     // Between values that both sides show.
  Suspect culprit;  // The smallest part of it.
  bool is_confirmed = false;
  std::optional<ValueId> amplifier;  // Where the culprit's small error becomes a large one.
};

// Where the search starts.
struct Symptoms {
  std::vector<ValueId> values;  // They differ, whatever their distance says.
  std::vector<ValueId> guards;
  std::set<int> endings;  // Steps that failed or never ended on one side. They are in `values`.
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

  std::optional<Location> Locate();

  // From the amplifier back to values that are the same, bit for bit.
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
  // Those whose ops, run alone on this setup's own inputs, give what this setup gave.
  std::set<ValueId> Inheritors(const std::vector<Region>& regions);
  // Returns whether the region's ends include a name that can no longer be trusted.
  bool DistrustEnds(const Region& region);

  Region Deepened(const Region& region);
  std::vector<ValueId> SourcesOf(const Region& region);
  // The regions of the values that pass the test, and lead to a symptom through such values.
  std::vector<Region> Cone(std::vector<ValueId> starts, const Test& test);

  // Puts last those whose difference a slice or a mask keeps from the first symptom.
  void PreferThoseThatMatter(std::vector<Region>& first);
  Hearing HearFirstGrossOps();
  std::vector<std::pair<double, Region>> RankByAddedError();
  Hearing HearInexactOps();
  // What it takes to account for a part of the error at a value.
  StillShows Accounts(ValueId id, double error);
  Location Confirmed(const Region& found, Suspect suspect, double error);

  Evidence& evidence_;
  Laboratory& laboratory_;
  const CompareOptions& options_;
  const Symptoms symptoms_;

  std::set<ValueId> heard_;
  std::vector<ValueId> amplifiers_;
  std::optional<Location> unconfirmed_;
};

}  // namespace tfreplay
