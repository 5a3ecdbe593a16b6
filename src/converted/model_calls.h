// Finds the calls of a source that a converted model might stand for: those that compute results
// from data, and train nothing.
#pragma once

#include <functional>
#include <set>

#include "graph/effects.h"
#include "source/source.h"

namespace tfreplay {

// An input or an output of a call.
struct CallPort {
  std::string tensor;             // As findings and tolerances know it.
  std::vector<std::string> keys;  // Its names in signatures, its argument's name, or its layer's.
  std::vector<std::string> aliases;  // For --map alone: "input_0", "output_1".
  int index = -1;                    // Of the feed or the fetch. -1 for what a dataset gave.

  [[nodiscard]] const std::string& label() const {
    if (!keys.empty()) return keys.front();
    return aliases.empty() ? tensor : aliases.front();
  }
};

// What tells the weights of two models apart. Each is a hash, and all are 0 if there are no
// weights.
struct WeightsMark {
  size_t shapes = 0;
  size_t version = 0;  // Equal ones are the same weights.
  size_t values = 0;   // 0 unless the source shows them all.
};

// The calls that run one signature on the same weights, with inputs of the same types and ranks.
struct CallForm {
  std::string description;
  CallKind kind = CallKind::kRun;
  CallId session = CallId::kNone;
  Signature signature;
  Effects effects;
  std::vector<CallPort> inputs;
  std::vector<CallPort> outputs;
  std::vector<std::vector<Tensor>> input_types;  // A few of the different ones, as opaque tensors.
  std::vector<CallId> calls;
  WeightsMark weights;
  size_t arithmetic = 0;     // As in CallFlow.
  bool computes = true;      // Otherwise it may be mere bookkeeping.
  bool is_outdated = false;  // Its weights changed after its last call.
};

// Calls that a converted model does not stand for.
struct PassedOver {
  std::string description;
  std::string reason;
  CallId first_call = CallId::kNone;
  uint64_t calls = 0;
};

// A stretch of eager code may run a model many times, and then has a form for each time.
struct CallKey {
  CallId id = CallId::kNone;
  size_t form = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated body.
  auto operator<=>(const CallKey&) const = default;
};

struct ModelCalls {
  std::vector<CallForm> forms;
  std::vector<PassedOver> passed_over;
  std::vector<Event> losses;  // Gaps and damage.
  std::vector<CallId> unfinished;
  // Set if the program ended with an error, and the last call that computes had failed.
  std::optional<CallId> fatal_call;
  bool lacks_results = false;
  std::string recorded_version;
};

// Throws Error if the range holds none of the source's calls.
ModelCalls FindModelCalls(Recording& source, const CallRange& range);

struct ModelCall : CallKey {
  std::vector<Tensor> inputs;  // One for each of the form's.
  Response response;
  int64_t duration_ns = 0;

  [[nodiscard]] Tensor ResultAt(const CallPort& output) const {
    return output.index < std::ssize(response.outputs) ? response.outputs[output.index] : Tensor();
  }
};

// Visits the wanted calls as they end, until `visit` returns false.
void ReadModelCalls(Recording& source, const ModelCalls& calls, std::set<CallKey> wanted,
                    const std::function<bool(ModelCall&)>& visit);

}  // namespace tfreplay
