// Finds, by reading two recordings, what sets their runs apart before any model computes: the
// weights that the calls start from, the data that they get, and the datasets' functions.
#pragma once

#include "pairing/graph_changes.h"
#include "pairing/run_pairs.h"
#include "tfreplay/replay.h"

namespace tfreplay {

struct WeightChange {
  enum class How {
    kOtherSeed,
    kOtherInitialiser,  // Other ops drew it.
    kOtherValue,        // The program gave or loaded it.
    kOtherSource,       // It was drawn, given or trained in one run, and not so in the other.
  };

  std::string variable;
  How how = How::kOtherValue;
  CallId call = CallId::kNone;  // In the first run. It is the first to use the weight.
  std::pair<Origin, Origin> origins;
  bool is_assigned_inside = false;  // As in Weight, in either run.
};

// Of all the numbers that one input held, in the calls in which it differs.
struct Moments {
  int64_t rows = 0;
  double count = 0;
  double sum = 0;
  double sum_of_squares = 0;

  void Add(const Tensor& tensor);
  // Whether the two could hardly be samples of the same data.
  [[nodiscard]] bool IsFarFrom(const Moments& other) const;
};

struct InputChange {
  enum class How {
    kOtherOrder,  // Over all such calls, the rows are the same.
    kByChance,    // They come from random ops, or from weights that differ.
    kOtherValues,
  };

  How how = How::kOtherValues;
  Role role = Role::kInference;
  Difference difference;      // The first. It names the input.
  std::vector<CallId> calls;  // Those of the first run whose input differs, if it is a float.
  std::pair<Moments, Moments> moments;
  // Chance may have changed only the order: no dataset's function draws random numbers.
  bool may_be_only_shuffled = false;
  bool is_reordered = false;  // For kOtherOrder. Otherwise only the batches are cut otherwise.
};

struct Causes {
  std::vector<WeightChange> weights;  // The first for each variable.
  std::vector<InputChange> inputs;    // One for each role, origin and input that differs.
  // The calls of the first run in which each input, by its name, is the same in both runs.
  std::map<std::string, std::set<CallId>> same_inputs;
  // These two are as in DatasetChanges.
  std::vector<GraphChange> dataset_changes;
  bool dataset_functions_draw = false;
  // The roles whose calls are known to start from the same weights.
  std::set<Role> have_same_weights;
};

Causes FindCauses(const RunPairs& runs, Recording& first, Recording& second);

// Whether that input also differs, in the same calls, between the runs that `others` are about, and
// by about as much. The two must have the same first run.
bool VariesToo(const InputChange& change, const Causes& others);

// "training", "inference" and so on.
std::string_view RoleName(Role role);
// "trained", "drawn at random" and so on.
std::string_view OriginText(Origin origin);
// A sentence for each change, with weights that changed alike in one.
std::vector<std::string> Describe(const Causes& causes);

}  // namespace tfreplay
