// Says what the differences mean for the model: which predictions changed, and how the loss went.
// None of it counts for the verdict.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tfreplay/call.h"

namespace tfreplay {

// A row of scores whose top class changed, or else whose top five did.
struct ChangedRow {
  static constexpr int64_t kNoClass = -1;  // The row holds a NaN.

  CallId call = CallId::kNone;
  std::vector<int64_t> index;  // Without the class axis.
  // If not, the classes are one that left the top five and one that entered it.
  bool is_top_class = false;
  int64_t recorded_class = 0;
  int64_t replayed_class = 0;
  // How far each side's class is ahead of the other side's, in that side's scores.
  double recorded_margin = 0;
  double replayed_margin = 0;
};

// One output that looks like scores over classes, through all of the calls that give it.
struct ScoreChanges {
  std::string tensor;
  bool are_probabilities = false;  // Otherwise they are taken for logits.
  int64_t classes = 0;
  uint64_t rows = 0;
  uint64_t inexact_rows = 0;
  uint64_t top_class_changed = 0;
  uint64_t top_five_changed = 0;  // As a set. It stays 0 with five classes or fewer.
  // At most ten: changes of the top class first, and then by their recorded margins, largest first.
  std::vector<ChangedRow> examples;
};

// One scalar output through the steps of training, on both sides.
struct TrainingCurve {
  struct Point {
    uint64_t step = 0;  // From 1.
    CallId call = CallId::kNone;
    double recorded = 0;
    double replayed = 0;
  };

  std::string tensor;
  bool is_named_as_loss = false;
  // A few hundred at most. A long run keeps its first and last steps, and of each span of steps the
  // one at which the sides are furthest apart.
  std::vector<Point> points;
};

struct ModelImpact {
  std::vector<ScoreChanges> scores;
  std::vector<TrainingCurve> curves;  // The first is the likeliest to be the loss.
};

}  // namespace tfreplay
