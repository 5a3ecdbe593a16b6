// Follows data, weights and random numbers through one call's graph, to tell what the call is for.
// Names play no part, since they change with every version of Keras.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "calls/call_reader.h"
#include "pairing/call_draws.h"

namespace tfreplay {

// Where a value comes from. A value with several sources gets the greatest of their origins. From
// kDrawn on, two runs of one program need not have the same value.
enum class Origin : uint8_t { kGiven, kPipeline, kDrawn, kTrained };

// What is known of the value in a variable. Each hash is 0 if it is not known.
struct Held {
  Origin origin = Origin::kGiven;
  size_t value = 0;   // Of the elements.
  size_t recipe = 0;  // Of the ops and the feeds that made it.
  size_t seeds = 0;   // Of the seeds among those feeds.
};

enum class Role {
  kBookkeeping,  // It builds datasets, initialises, counts steps or moves tensors.
  kWriting,      // It only prints or writes what other calls computed.
  kCompute,      // It computes, with no weights.
  kInference,
  kEvaluation,  // Inference that also adds to metrics.
  kTraining,
};

// A variable as the call finds it.
struct VariableView {
  bool is_scalar = false;
  bool is_float = false;
  bool is_weight = false;  // An earlier call has shown it to be one.
  bool is_state = false;   // Likewise: it is an optimiser's slot, a counter or a metric.
  Held held;
  bool is_unshown_sum = false;  // See OutlinedVariable.
};

struct CallFlow {
  struct Use {
    std::string variable;  // Its state's name.
    bool is_weight = false;
    bool is_state = false;
    bool is_computed_with = false;
    bool serves_another = false;          // It reaches another variable.
    bool is_returned = false;             // It reaches a function's output.
    bool takes_data = false;              // The call's inputs go into it, and not only weights.
    std::optional<Held> assigned_before;  // The call gave it this value before it first used it.
    std::optional<Held> after;            // Set if the call writes it.

    // Whether data has gone into it, which sets a sum apart from a seed or a count of steps.
    [[nodiscard]] bool holds_data() const { return after && after->origin == Origin::kTrained; }
    [[nodiscard]] bool is_plain_sum() const { return is_state && holds_data() && !serves_another; }
    [[nodiscard]] bool is_unshown_sum() const { return is_plain_sum() && !is_returned; }
  };

  Role role = Role::kBookkeeping;
  std::vector<Use> uses;
  std::vector<int> data_feeds;
  std::vector<int> results;  // The outputs that the call computed.
  std::vector<Origin> output_origins;
  size_t arithmetic = 0;                // A hash of the ops that compute, in order.
  std::set<std::string> initial_draws;  // The random nodes behind variables' first values.
  CallDraws draws;                      // Those that its results or updates depend on.
  // For each fused batch normalisation that trains, the share that a batch has in its averages.
  std::set<float> fused_average_shares;
  std::string unmatched_draw;  // A random op for which a transplant has no stand-in.
};

struct FlowSources {
  std::function<VariableView(const std::string&)> variable;
  std::vector<Origin> feeds;
  Origin restored = Origin::kGiven;  // Of what comes from checkpoints.
};

// The call must have a session and an end.
CallFlow FollowCall(const CallReader::Call& call, const OpTable& ops, const FlowSources& sources);

size_t HashOfElements(const Tensor& tensor);

}  // namespace tfreplay
