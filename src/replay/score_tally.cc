#include "replay/score_tally.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "replay/score_kind.h"
#include "tensor/elements.h"

namespace tfreplay {
namespace {

constexpr size_t kMostTallies = 64;
constexpr size_t kMostExamples = 10;
constexpr size_t kTopClasses = 5;

struct RankedRow {
  std::vector<double> scores;
  // Best first, and of equal scores the first, as in TensorFlow. Empty if the row holds a NaN.
  std::vector<int64_t> top;

  void Read(const Tensor& tensor, int64_t row) {
    ReadScoreRow(tensor, row, scores);
    top.clear();
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (std::isnan(scores[i])) return top.clear();
      if (top.size() == kTopClasses && scores[i] <= scores[top.back()]) continue;
      top.insert(std::ranges::find_if(top, [&](int64_t j) { return scores[j] < scores[i]; }), i);
      if (top.size() > kTopClasses) top.pop_back();
    }
  }

  [[nodiscard]] int64_t best() const { return top.empty() ? ChangedRow::kNoClass : top.front(); }

  // The best of its top classes that is not among the other's.
  [[nodiscard]] int64_t BestOutside(const RankedRow& other) const {
    const auto found =
        std::ranges::find_if(top, [&](int64_t i) { return std::ranges::count(other.top, i) == 0; });
    return found != top.end() ? *found : ChangedRow::kNoClass;
  }

  // With no rival, the margin is over the runner-up.
  [[nodiscard]] double Margin(int64_t own, int64_t rival) const {
    if (own == ChangedRow::kNoClass) return NAN;
    return scores[own] - scores[rival != ChangedRow::kNoClass ? rival : top[1]];
  }
};

void KeepIfTelling(ChangedRow row, std::vector<ChangedRow>& examples) {
  const auto weight = [](const ChangedRow& one) {
    return std::pair(one.is_top_class,
                     std::isnan(one.recorded_margin) ? INFINITY : one.recorded_margin);
  };
  const auto place = std::ranges::upper_bound(examples, weight(row), std::greater(), weight);
  examples.insert(place, std::move(row));
  if (examples.size() > kMostExamples) examples.pop_back();
}

// Returns nothing if the row ranks its top classes as it did.
std::optional<ChangedRow> CountChange(const RankedRow& expected, const RankedRow& actual,
                                      ScoreChanges& tally) {
  const int64_t left = expected.BestOutside(actual);
  const int64_t entered = actual.BestOutside(expected);
  const bool has_other_five = expected.scores.size() > kTopClasses && left != entered;
  ChangedRow row{.is_top_class = expected.best() != actual.best()};
  if (!row.is_top_class && !has_other_five) return std::nullopt;
  tally.top_class_changed += row.is_top_class ? 1 : 0;
  tally.top_five_changed += has_other_five ? 1 : 0;
  row.recorded_class = row.is_top_class ? expected.best() : left;
  row.replayed_class = row.is_top_class ? actual.best() : entered;
  row.recorded_margin = expected.Margin(row.recorded_class, row.replayed_class);
  row.replayed_margin = actual.Margin(row.replayed_class, row.recorded_class);
  return row;
}

bool OnlyMovesElements(const std::string& op) {
  static const std::set<std::string> kOps = {"Cast",         "ConcatV2",  "ExpandDims", "GatherV2",
                                             "Identity",     "IdentityN", "Pack",       "Reshape",
                                             "Slice",        "Split",     "SplitV",     "Squeeze",
                                             "StridedSlice", "Transpose", "Unpack"};
  return kOps.contains(op);
}

}  // namespace

// Keras's `predict`, for one, joins the batches that it has already returned.
bool ScoreTally::RepeatsScores(const FetchedOutput& output) const {
  if (!OnlyMovesElements(output.eager_op)) return false;
  return !output.reads_variables || std::ranges::any_of(tallies_, [&](const auto& entry) {
    return entry.first.second == output.expected.shape().back() &&
           entry.first.first != output.family;
  });
}

ScoreChanges* ScoreTally::TallyFor(const FetchedOutput& output) {
  const std::pair key(output.family, output.expected.shape().back());
  if (const auto known = tallies_.find(key); known != tallies_.end()) return &known->second;
  if (tallies_.size() == kMostTallies || RepeatsScores(output)) return nullptr;
  const ScoreKind kind = GuessScoreKind(output);
  if (kind == ScoreKind::kNone) return nullptr;
  return &(tallies_[key] = {output.name, kind == ScoreKind::kProbabilities, key.second});
}

void ScoreTally::Add(const FetchedOutput& output) {
  ScoreChanges* tally = TallyFor(output);
  if (tally == nullptr) return;
  const int64_t rows = output.expected.element_count() / tally->classes;
  tally->rows += rows;
  if (output.is_identical) return;

  const Shape row_shape(output.expected.shape().begin(), output.expected.shape().end() - 1);
  const size_t size = output.expected.bytes().size() / rows;
  RankedRow expected;
  RankedRow actual;
  for (int64_t row = 0; row < rows; ++row) {
    if (output.expected.bytes().substr(row * size, size) ==
        output.actual.bytes().substr(row * size, size))
      continue;
    ++tally->inexact_rows;
    expected.Read(output.expected, row);
    actual.Read(output.actual, row);
    if (auto changed = CountChange(expected, actual, *tally)) {
      changed->call = output.call;
      changed->index = Coordinates(row_shape, row);
      KeepIfTelling(std::move(*changed), tally->examples);
    }
  }
}

std::vector<ScoreChanges> ScoreTally::Result() const {
  std::vector<ScoreChanges> all;
  all.reserve(tallies_.size());
  for (const auto& [key, tally] : tallies_) all.push_back(tally);
  std::ranges::stable_sort(all, std::greater(), [](const ScoreChanges& one) {
    return std::tuple(one.top_class_changed, one.top_five_changed, one.inexact_rows);
  });
  return all;
}

}  // namespace tfreplay
