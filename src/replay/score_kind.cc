#include "replay/score_kind.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tensor/elements.h"

namespace tfreplay {
namespace {

using ScoreRow = std::vector<double>;

constexpr int64_t kSampledRows = 4;
constexpr int64_t kSmallestVocabulary = 1000;

template <typename Predicate>
bool FirstRowsAll(const Tensor& tensor, const Predicate& holds) {
  const int64_t rows = std::min(kSampledRows, tensor.element_count() / tensor.shape().back());
  ScoreRow scores;
  for (int64_t row = 0; row < rows; ++row) {
    ReadScoreRow(tensor, row, scores);
    if (!holds(scores)) return false;
  }
  return true;
}

// The slack allows for bfloat16.
template <typename Term>
bool SumsToOne(const ScoreRow& row, const Term& term) {
  return std::abs(std::transform_reduce(row.begin(), row.end(), 0.0, std::plus(), term) - 1) < 0.01;
}

bool IsDistribution(const ScoreRow& row) {
  return std::ranges::min(row) >= 0 && SumsToOne(row, std::identity());
}

bool IsLogDistribution(const ScoreRow& row) {
  return std::ranges::max(row) <= 0 && SumsToOne(row, [](double x) { return std::exp(x); });
}

// As after a ReLU or an L2 normalisation, or in one-hot labels.
bool IsActivation(const ScoreRow& row) {
  return std::ranges::min(row) == 0 || SumsToOne(row, [](double x) { return x * x; });
}

// People choose round widths for layers, but the task gives the number of classes.
bool IsWidthOfLayer(int64_t width) { return width % 16 == 0 && width <= 8192; }

bool MayBeUnnamedLogits(const FetchedOutput& output) {
  const Shape& shape = output.expected.shape();
  const std::string& op = output.eager_op;
  // A MatMul whose result leaves eager code is most often a gradient.
  const bool ends_layer = op == "BiasAdd" || op == "AddV2";
  if (!op.empty() && !(ends_layer && output.reads_variables)) return false;
  if (shape.size() != 2 && (shape.size() != 3 || shape.back() < kSmallestVocabulary)) return false;
  return !IsWidthOfLayer(shape.back()) &&
         !output.NameHas({"embed", "hidden", "feature", "state", "encod", "pool", "relu", "tanh",
                          "norm", "image", "box"}) &&
         !FirstRowsAll(output.expected, IsActivation);
}

}  // namespace

void ReadScoreRow(const Tensor& tensor, int64_t row, std::vector<double>& scores) {
  const int64_t width = tensor.shape().back();
  scores.resize(width);
  if (tensor.dtype() != DType::kFloat32) {
    for (int64_t i = 0; i < width; ++i)
      scores[i] = static_cast<double>(PartAt(tensor, row * width + i));
    return;
  }
  const char* next = tensor.bytes().data() + row * width * sizeof(float);
  for (double& score : scores) {
    float value = 0;
    std::memcpy(&value, next, sizeof value);
    score = value;
    next += sizeof value;
  }
}

ScoreKind GuessScoreKind(const FetchedOutput& output) {
  const Tensor& tensor = output.expected;
  if (tensor.shape().back() < 2 ||
      output.NameHas({"attention_score", "attention_weight", "attention/softmax", "grad", "label",
                      "loss", "entropy", "one_hot", "onehot"}))
    return ScoreKind::kNone;
  if (FirstRowsAll(tensor, IsDistribution)) return ScoreKind::kProbabilities;
  if (FirstRowsAll(tensor, IsLogDistribution)) return ScoreKind::kLogits;
  // A vector may as well hold one number for each example.
  const bool is_named = tensor.shape().size() > 1 && output.NameHas({"logit", "score", "softmax"});
  return is_named || MayBeUnnamedLogits(output) ? ScoreKind::kLogits : ScoreKind::kNone;
}

}  // namespace tfreplay
