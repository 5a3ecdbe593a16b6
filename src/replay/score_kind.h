// Guesses whether an output holds scores over classes, from its name, its shape and its first rows.
#pragma once

#include <vector>

#include "replay/fetched_output.h"

namespace tfreplay {

enum class ScoreKind { kNone, kLogits, kProbabilities };

// The class axis is the last one.
ScoreKind GuessScoreKind(const FetchedOutput& output);

// Reads one row along the last axis of a tensor of real floats.
void ReadScoreRow(const Tensor& tensor, int64_t row, std::vector<double>& scores);

}  // namespace tfreplay
