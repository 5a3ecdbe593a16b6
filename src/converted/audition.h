// Tries a converted model on a few calls of one form, to settle what names and shapes leave open,
// and to see whether the model stands for those calls at all.
#pragma once

#include <cmath>

#include "converted/predictor.h"
#include "converted/tensor_error.h"

namespace tfreplay {

// How the file is to be fed for one form of call, which outputs go together, and how well they
// agree.
struct Casting {
  Links inputs;
  Links outputs;
  bool takes_inputs = false;
  double error = INFINITY;       // Of the call that agrees best, in its worst output.
  bool has_failed = false;       // The runtime failed on every call.
  std::string obstacle;          // Why the error is infinite.
  bool takes_any_order = false;  // Every way to feed it agrees as well as any other.
};

// The references must outlive it.
class Audition {
 public:
  Audition(const CallForm& form, const Linker& linker, const ModelGraph& graph);

  // A few, from all parts of the source. None if the model cannot take the inputs.
  [[nodiscard]] std::vector<CallId> CallsToTry(bool has_rivals) const;
  void Try(const ModelCall& call, Predictor& predictor);
  [[nodiscard]] Casting Result() const;

 private:
  // By our output, theirs, and whether theirs has its channels first.
  using Errors = std::map<std::tuple<size_t, size_t, bool>, double>;
  struct Choice {
    Links inputs;
    std::vector<Errors> errors;  // For each call that ran.
    std::string obstacle;
    bool has_failed = false;
  };

  [[nodiscard]] Errors ErrorsOf(const ModelCall& call, const Links& inputs,
                                const Prediction& prediction) const;
  [[nodiscard]] Links OutputsFor(const Choice& choice) const;
  [[nodiscard]] double MeanError(const Choice& choice) const;

  const CallForm& form_;
  const ModelGraph& graph_;
  const Links named_outputs_;
  std::vector<Choice> choices_;
  size_t first_choices_ = 0;      // Before any was dropped.
  std::set<size_t> open_inputs_;  // Of the graph: those that several of the call's could feed.
};

}  // namespace tfreplay
