// Chooses a few rows of a call that show the fault, so that the search need not tap the whole
// batch, and tells whether a later run on those rows still shows it.
#pragma once

#include "converted/converted_result.h"
#include "converted/reference_run.h"

namespace tfreplay {

// It loads models into the conversion's runtime. The references must outlive it.
class FaultyRows {
 public:
  // `row` is where the check saw the largest error.
  FaultyRows(Conversion& conversion, const ModelCall& call, int64_t row);

  [[nodiscard]] RowSpan rows() const { return rows_; }
  // One for each of the graph's inputs.
  [[nodiscard]] const std::vector<Tensor>& inputs() const { return inputs_; }
  // `link` is a place among the casting's outputs. An `output` with no value shows the fault.
  [[nodiscard]] bool ShowsIn(size_t link, const Tensor& output) const;
  [[nodiscard]] bool ShowsIn(const Prediction& prediction) const;
  [[nodiscard]] Tensor Expected(size_t link) const;
  [[nodiscard]] Tensor Actual(size_t link, const Tensor& output) const;
  Prediction PredictWith(const ModelSettings& settings);

 private:
  void Choose(RowSpan rows);

  Conversion& conversion_;
  const ModelCall& call_;
  const CallForm& form_;
  const Casting& casting_;
  RowSpan rows_;
  std::vector<Tensor> inputs_;
  Prediction prediction_;       // For those rows, with the user's settings and nothing tapped.
  std::vector<double> errors_;  // Of that prediction, for each output.
};

}  // namespace tfreplay
