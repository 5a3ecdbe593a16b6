// Follows the scalar outputs of a training run, and guesses which of them is the loss.
#pragma once

#include <map>

#include "replay/fetched_output.h"
#include "tfreplay/model_impact.h"

namespace tfreplay {

// It follows a bounded number of outputs, and keeps a bounded number of points for each.
class TrainingCurves {
 public:
  // The output must have one element.
  void Add(const FetchedOutput& output);
  // Notes the end of a call that updated variables.
  void NoteUpdate() { ++updates_; }
  // The likeliest loss comes first. Empty if nothing was trained.
  [[nodiscard]] std::vector<TrainingCurve> Result() const;

 private:
  struct Series {
    TrainingCurve curve;  // Each of its points stands for `span` steps.
    uint64_t span = 1;
    TrainingCurve::Point first;
    TrainingCurve::Point last;
    uint64_t updates_before_last = 0;
    size_t updated_variables = 0;
    size_t order = 0;
    double lowest = 0;
    double highest = 0;

    void Append(TrainingCurve::Point point);
    [[nodiscard]] bool LooksLikeAccuracy() const;
    [[nodiscard]] TrainingCurve WithEnds() const;
  };

  std::map<std::pair<std::string, size_t>, Series> series_;
  uint64_t updates_ = 0;
};

}  // namespace tfreplay
