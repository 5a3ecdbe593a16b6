// Watches the outputs that the judge compares, for what their differences mean to the model.
#pragma once

#include <memory>

#include "graph/effects.h"
#include "tensor/compare.h"
#include "tfreplay/model_impact.h"

namespace tfreplay {

struct Compared;
struct JudgedCall;

// How many float variables the call moves on from their old values.
size_t UpdatedVariables(const Effects& effects);

// Its memory is bounded, however long the recording. Not thread-safe.
class ImpactWatch {
 public:
  ImpactWatch();
  ImpactWatch(const ImpactWatch&) = delete;
  ImpactWatch& operator=(const ImpactWatch&) = delete;
  ~ImpactWatch();

  // Takes each pair of values once. It ignores all but the outputs of the program's chosen calls.
  void Note(const JudgedCall& call, const Compared& values, Agreement agreement);
  // Takes each chosen call, after its values.
  void NoteEnd(const JudgedCall& call);
  [[nodiscard]] ModelImpact Result() const;

 private:
  struct Collectors;
  std::unique_ptr<Collectors> collectors_;
};

}  // namespace tfreplay
