// Finds the values that a converted model and TensorFlow both compute, and what lies between them.
#pragma once

#include "converted/likeness.h"
#include "converted/tapped_model.h"

namespace tfreplay {

// The part of one graph between a value and the nearest earlier ones that both graphs have.
struct LoneRegion {
  std::vector<int> members;  // The converted model's nodes or TensorFlow's values, in order.
  std::vector<int> bounds;   // Those earlier values.
  int work = 0;              // How many members compute something.
  bool is_cut_short = false;
};

// The references must outlive it, and the model's values must not change meanwhile.
class SharedValues {
 public:
  SharedValues(const TappedModel& model, ReferenceRun& reference, Likeness& likeness);

  [[nodiscard]] const std::vector<Counterpart>& TwinsOf(int value) const { return twins_[value]; }
  [[nodiscard]] bool IsShared(int value) const {
    return model_.IsGiven(value) || !twins_[value].empty();
  }
  [[nodiscard]] bool HasTwin(int place) const { return has_twin_[place]; }

  // Each counts the value itself as lone, and gives up after `most` members.
  [[nodiscard]] LoneRegion InModel(int value, size_t most) const;
  [[nodiscard]] LoneRegion InReference(int place, size_t most) const;

  // How far a value may be from its twin, given the errors of the values that it comes from.
  [[nodiscard]] double AllowedAfter(const std::vector<int>& bounds) const;
  [[nodiscard]] std::set<int> TwinsOfAll(const std::vector<int>& values) const;

 private:
  void Pair(int value, ReferenceRun& reference, Likeness& likeness);
  [[nodiscard]] bool Works(const ModelNode& node) const;

  const TappedModel& model_;
  const ReferenceRun& reference_;
  std::vector<std::vector<Counterpart>> twins_;
  std::vector<bool> has_twin_;
};

// Whether one of `ancestors` is the value, or lies a short way before it.
bool FollowsClosely(const ReferenceRun& reference, int place, const std::set<int>& ancestors);

}  // namespace tfreplay
