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
    bool has_dissolved = false;
  };
  using Test = std::function<bool(ValueId)>;

  [[nodiscard]] bool IsSymptom(ValueId id) const;
  bool IsAtHand(ValueId id);
  bool IsGross(ValueId id);
  bool WasRewritten(ValueId id);
  Region RegionAt(ValueId id);
  Region Deepened(const Region& region);
  std::vector<ValueId> SourcesOf(const Region& region);
  // The regions of the values that pass the test, and lead to a symptom through such values.
  std::vector<Region> Cone(std::vector<ValueId> starts, const Test& test);

  Hearing HearFirstGrossOps();
  std::optional<Location> FindAmplifiedOp();
  // What it takes to account for a part of the error at a value.
  StillShows Accounts(ValueId id, double error);
  Location Confirmed(const Region& found, Suspect suspect, double error);

  Evidence& evidence_;
  Laboratory& laboratory_;
  const CompareOptions& options_;
  const Symptoms symptoms_;
  // Kernels that have a node's name, but proved to be something else on one side.
  std::set<ValueId> dissolved_;
  std::set<ValueId> heard_;
  std::vector<ValueId> amplifiers_;
  std::optional<Location> unconfirmed_;
};

}  // namespace tfreplay
