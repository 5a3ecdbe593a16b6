// A ReferenceRun is one call on TensorFlow, with no optimiser and with every op tapped. It lists
// the values behind the call's outputs, so that a converted model's can be held against them.
#pragma once

#include "converted/conversion.h"
#include "explain/evidence.h"
#include "explain/explanation.h"

namespace tfreplay {

// Some rows of a batch.
struct RowSpan {
  int64_t first = 0;
  int64_t count = 0;
  int64_t total = 0;  // 0 stands for the whole batch.

  // A tensor whose first size is no multiple of `total` comes back whole.
  [[nodiscard]] Tensor Of(const Tensor& tensor) const;
};

struct ReferenceValue {
  ValueId id;
  Tensor type;  // Opaque. Its dtype is invalid unless the value is one of real numbers.
  uint64_t hash = 0;
  std::vector<int> inputs;  // Places in the list, all before its own.
  bool is_fixed = true;     // It owes nothing to the inputs, not even to their shapes.
  bool is_data = false;     // It depends on their elements.
  bool works = false;       // Its op is one that a converter might get wrong.

  [[nodiscard]] bool is_numeric() const { return type.dtype() != DType::kInvalid; }
};

// Large values stay in a file. Not thread-safe.
class ReferenceRun {
 public:
  // The values cover only `rows`. Throws Error if TensorFlow does not run the call in that way.
  ReferenceRun(const Conversion& conversion, const ModelCall& call, RowSpan rows,
               const ExplainOptions& options);

  [[nodiscard]] const std::vector<ReferenceValue>& values() const { return values_; }
  [[nodiscard]] const ReferenceValue& At(int place) const { return values_[place]; }
  [[nodiscard]] int PlaceOf(ValueId id) const { return places_.at(id); }
  // The value behind one of the casting's outputs.
  [[nodiscard]] int ResultOf(size_t link) const { return results_[link]; }
  [[nodiscard]] Tensor Load(int place);
  [[nodiscard]] std::string NameOf(int place) { return evidence_->NameOf({At(place).id.step}); }
  [[nodiscard]] std::string OpOf(int place) { return evidence_->OpOf(At(place).id.step); }
  // Whether a converter would have named a node or a tensor so, after this value's op.
  [[nodiscard]] bool IsNamedIn(int place, std::string_view converted_name);

  [[nodiscard]] Evidence& evidence() { return *evidence_; }
  [[nodiscard]] const CallGraph& graph() const { return *graph_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  // The call with all of its rows, and what sets it up.
  [[nodiscard]] const Experiment& experiment() const { return whole_; }

 private:
  [[nodiscard]] Experiment WithRowsAlone(RowSpan rows, const fs::path& file) const;
  [[nodiscard]] bool Repeats(RowSpan rows) const;
  void List();
  void Add(ValueId id);
  [[nodiscard]] bool IsInput(const Tensor& feed) const;

  const ModelCall& call_;
  const CallForm& form_;
  const Casting& casting_;
  const Setup setup_;
  RowSpan fed_rows_;    // What TensorFlow was given.
  RowSpan taken_rows_;  // What is taken from its values.
  Experiment whole_;
  std::unique_ptr<KernelLog> log_;
  std::unique_ptr<CallGraph> graph_;
  std::unique_ptr<Evidence> evidence_;
  std::vector<ReferenceValue> values_;
  std::map<ValueId, int> places_;
  std::vector<int> results_;
};

}  // namespace tfreplay
