// An Outline says what each call of a recording is for, and where its weights and inputs came
// from. It holds a few words for each call, and no large tensor.
#pragma once

#include <deque>

#include "pairing/call_flow.h"

namespace tfreplay {

struct OutlinedVariable {
  std::string state;  // Its name in the session's model.
  std::string label;
  CallId session = CallId::kNone;
  Shape shape;
  bool is_float = false;
  bool is_weight = false;
  bool is_state = false;
  bool is_sum = false;  // Calls add their data to it, and it is not an optimiser's.
  // The call that did so returned nothing of it, so only this variable shows that work.
  bool is_unshown_sum = false;
  std::shared_ptr<Held> held = std::make_shared<Held>();  // A later snapshot may add its hash.

  // Whether it is one of the optimiser's averages of the weights, under `use_ema`.
  [[nodiscard]] bool is_average(const CallFlow::Use& use) const {
    return !use.takes_data &&
           (("/" + label).find("/average/") != std::string::npos || label.ends_with("_average"));
  }
};

// A variable that a call computes with, and that is no optimiser's slot, counter or metric.
struct Weight {
  size_t variable = 0;  // Its place in the outline.
  std::shared_ptr<const Held> held;
  bool is_assigned_inside = false;  // By the call itself, before it uses it.
};
using Weights = std::vector<Weight>;

// One call that runs ops.
struct Sketch {
  CallId id = CallId::kNone;
  std::shared_ptr<const CallFlow> flow;
  std::shared_ptr<const Weights> weights;  // In the order in which they were made.
  CallId session = CallId::kNone;
  size_t variables_so_far = 0;  // In the outline. A later variable may take an earlier one's name.
  bool is_eager = false;
  bool is_stretch = false;
  bool has_failed = false;
  Origin input_origin = Origin::kGiven;
  int64_t rows = 0;         // The first dimension of its first input.
  int64_t batches = 0;      // The elements that it took from iterators.
  size_t input_layout = 0;  // See HashOfRowCounts.
  int64_t duration_ns = 0;
  // Some versions of Keras return a step's results in an Optional, which a later call opens. An
  // eager metric is likewise read in the stretch that updates it, or in the next. That one's
  // outputs then follow these.
  CallId opened_by = CallId::kNone;
  std::vector<Tensor> opened;

  [[nodiscard]] Role role() const { return flow->role; }
  [[nodiscard]] bool computes() const { return role() >= Role::kCompute; }
  [[nodiscard]] CallId last_call() const { return opened_by != CallId::kNone ? opened_by : id; }
};

// The first recorded invocation of a function that a dataset runs.
struct DatasetFunction {
  std::string label;
  std::string graph;  // GraphDef, which calls the function.
  Signature signature;
};

struct Outline {
  ProcessBegin process;                         // The first.
  std::map<std::string, std::string> packages;  // Their versions.
  std::optional<ProgramEnd> end;
  OpTable ops;
  std::deque<Sketch> calls;  // In the order in which a CallReader gives them.
  std::vector<OutlinedVariable> variables;
  std::map<std::pair<CallId, HandleId>, size_t> variables_by_handle;
  std::set<std::string> initial_draws;  // Those in functions and in Sessions' graphs.

  std::vector<DatasetFunction> dataset_functions;
  std::set<size_t> dataset_sources;  // Hashes of the arrays and files that the program gave.
  bool datasets_draw = false;
  bool datasets_run_python = false;
  bool draws = false;  // Some weight or input is left to chance.

  // The one that `call`, which computes, knows by that name. Or null.
  [[nodiscard]] const OutlinedVariable* FindVariable(const Sketch& call,
                                                     const std::string& state) const;
};

Outline OutlineOf(Recording& source);

}  // namespace tfreplay
